import ipaddr from 'ipaddr.js';
import { Refusal } from '../wire/refusal.ts';

/** Where one party may have its notifications sent. */
export interface Webhooks {
  readonly urls: readonly string[];
  /** Networks that are not public, and that the names in `urls` may resolve to. */
  readonly networks: readonly string[];
}

export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

export function isAddress(host: string): boolean {
  return ipaddr.isValid(host);
}

export function isNetwork(written: string): boolean {
  return ipaddr.isValidCIDR(written);
}

/** The address as it will be used, if it is a listed one or lies beneath one. */
export function listedUrl({ urls }: Webhooks, written: string): URL {
  const url = new URL(written);
  // Some servers decode these, or cut a segment at `;`, and then resolve a `..` that we did not see.
  const isPlain = url.username + url.password === '' && !/%(2e|2f|5c|25)|;/i.test(url.pathname);
  const isBeneath = (listed: URL): boolean =>
    url.origin === listed.origin && `${url.pathname}/`.startsWith(listed.pathname.replace(/\/?$/, '/'));
  if (isPlain && urls.some((listed) => isBeneath(new URL(listed)))) return url;
  const remedy = 'Use a listed address, or ask for this one to be added.';
  throw new Refusal('webhook_denied', 'This address is not among your `webhooks` in the policy.', remedy);
}

/** Of the addresses that a listed name resolved to, the one to dial. One that is not allowed refuses them all. */
export function addressToDial({ networks }: Webhooks, resolved: readonly string[]): string {
  const isAllowed = (written: string): boolean => {
    // This reads an IPv4 address in IPv6 form as IPv4.
    const address = ipaddr.process(written);
    const isInside = (network: string): boolean => {
      const [base, bits] = ipaddr.parseCIDR(network);
      return base.kind() === address.kind() && address.match(base, bits);
    };
    const isGlobal = address.kind() === 'ipv4' || isInside('2000::/3');
    return (isGlobal && address.range() === 'unicast') || networks.some(isInside);
  };
  const [first] = resolved;
  if (first !== undefined && resolved.every(isAllowed)) return first;
  const remedy = 'If that is meant, an operator can name its network in `webhookNetworks`.';
  throw new Refusal('webhook_denied', "The webhook's name does not lead to a public address.", remedy);
}
