import type { lookup } from 'node:dns';
import { Agent } from 'node:http';
import { type HostRule, isNamedHost } from '../rules/hosts.ts';
import { listenOnLoopback } from './relay.ts';
import type { Defer } from './types.ts';

/** Starts one sandbox's HTTP proxy and gives its port. Its libraries load only when a host is named. */
export async function startProxy(hosts: readonly HostRule[], defer: Defer): Promise<number> {
  const [{ RequestError, Server }, { createResolvedAddressGuard }] = await Promise.all([
    import('proxy-chain'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
  ]);
  // Whoever answers for a named host must not be able to point it at this machine or a metadata service.
  const guard = createResolvedAddressGuard();
  // The global agent would share connections with the rest of this process.
  const httpAgent = new Agent();
  defer(() => httpAgent.destroy());

  const proxy = new Server({
    prepareRequestFunction: ({ hostname, port }) => {
      if (!isNamedHost(hosts, hostname, port)) {
        throw new RequestError('Firebreak: this host and port are not named for the sandbox.', 403);
      }
      return { httpAgent, dnsLookup: guard.lookupFor(port) as typeof lookup };
    },
  });
  return listenOnLoopback(proxy.server, defer);
}
