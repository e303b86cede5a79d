import { Refusal } from '../wire/refusal.ts';

export type HostRule = { name: string; subdomains: boolean; ports: readonly number[] };

const HOST = /^(?<wildcard>\*\.)?(?<name>[\p{L}\p{N}._-]+|\[[\da-f:.]+\])(?::(?<port>\d{1,5}))?$/iu;
const WEB_PORTS = [80, 443];
export const LAST_PORT = 65_535;

/** `*` alone is every name that has a dot in it, on the web's ports. It is no address, and not `localhost`. */
export function parseHost(text: string): HostRule {
  if (text === '*') return { name: '', subdomains: true, ports: WEB_PORTS };
  const { wildcard, name = '', port } = HOST.exec(text)?.groups ?? {};
  const canonical = canonicalName(name);
  const ports = port ? [Number(port)] : WEB_PORTS;
  const subdomains = wildcard !== undefined;
  if (!canonical || ports.some((one) => one < 1 || one > LAST_PORT) || (subdomains && isAddress(canonical))) {
    throw new Refusal(
      'malformed',
      'That is not a host name.',
      'Write it like example.com, *.example.com or example.com:8443.',
    );
  }
  return { name: canonical, subdomains, ports };
}

export function isNamedHost(rules: readonly HostRule[], hostname: string, port: number): boolean {
  const name = canonicalName(hostname);
  if (!name) return false;
  const fits = (rule: HostRule): boolean => {
    if (rule.name === '') return name.includes('.') && !isAddress(name) && !name.endsWith('.localhost');
    return rule.subdomains ? name.endsWith(`.${rule.name}`) : name === rule.name;
  };
  return rules.some((rule) => rule.ports.includes(port) && fits(rule));
}

export function isAtNamedHost(rules: readonly HostRule[], url: string): boolean {
  const { protocol, hostname, port } = new URL(url);
  return isNamedHost(rules, hostname, Number(port || (protocol === 'https:' ? 443 : 80)));
}

/** Lower case, ASCII, one spelling for each address, and no final dot. */
function canonicalName(name: string): string | undefined {
  const url = `http://${name.includes(':') && !name.startsWith('[') ? `[${name}]` : name}`;
  if (!/^[\p{L}\p{N}._:[\]-]+$/u.test(name) || !URL.canParse(url)) return undefined;
  return new URL(url).hostname.replace(/\.$/, '');
}

function isAddress(canonical: string): boolean {
  return /^[\d.]+$|^\[/.test(canonical);
}
