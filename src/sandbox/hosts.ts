import { Refusal } from '../wire/refusal.ts';

export type HostRule = { name: string; subdomains: boolean; ports: readonly number[] };

const HOST = /^(?<wildcard>\*\.)?(?<name>[\p{L}\p{N}._-]+|\[[\da-f:.]+\])(?::(?<port>\d{1,5}))?$/iu;
const WEB_PORTS = [80, 443];
export const LAST_PORT = 65_535;

export function parseHost(text: string): HostRule {
  const { wildcard, name = '', port } = HOST.exec(text)?.groups ?? {};
  const canonical = canonicalName(name);
  const ports = port ? [Number(port)] : WEB_PORTS;
  const subdomains = wildcard !== undefined;
  if (!canonical || ports.some((one) => one < 1 || one > LAST_PORT) || (subdomains && isAddress(canonical))) {
    throw new Refusal(
      'malformed',
      'A host for the sandbox is not a host name.',
      'Write it like example.com, *.example.com or example.com:8443.',
    );
  }
  return { name: canonical, subdomains, ports };
}

export function isNamedHost(rules: readonly HostRule[], hostname: string, port: number): boolean {
  const name = canonicalName(hostname);
  if (!name) return false;
  return rules.some(
    (rule) =>
      rule.ports.includes(port) && (rule.subdomains ? name.endsWith(`.${rule.name}`) : name === rule.name),
  );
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
