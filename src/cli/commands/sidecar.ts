import { type SidecarOptions, startSidecar } from '../../client/sidecar/sidecar.ts';
import { isId } from '../../wire/envelope.ts';
import { isLoopback } from '../../wire/loopback.ts';
import { actingAs } from '../acting.ts';
import { type ExposureOptions, tlsFor } from '../exposure.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult, report, untilInterrupted } from '../terminal.ts';
import { tuneForRequests } from '../tune.ts';

interface Options extends CommonOptions, ExposureOptions {
  readonly session?: string;
  readonly forward?: string;
  readonly listen?: string;
  readonly port?: number;
  readonly wake?: string;
}

export async function sidecar(options: Options): Promise<void> {
  const { as, session, port, forward, wake } = options;
  if (as === undefined) throw new BadUse('Say whose sidecar this is with --as.');
  if (session !== undefined && !isId(session)) throw new BadUse('That is not a session id.');
  if (options.listen !== undefined && forward === undefined) throw new BadUse('--listen needs --forward.');
  if (wake !== undefined && !isPrivateAddress(wake))
    throw new BadUse('--wake takes an https address, or an http address on loopback.');
  const secret = process.env.FIREBREAK_SIDECAR_SECRET || undefined;
  if (secret !== undefined && !/^[\w-]{22,}$/.test(secret)) {
    throw new BadUse('FIREBREAK_SIDECAR_SECRET must be at least 22 random letters and digits.');
  }
  const interrupted = untilInterrupted();
  await actingAs(as, options, async (connection) => {
    const inbound = forward === undefined ? undefined : await inboundFor(connection.name, forward, options);
    const { url, close } = await startSidecar({ connection, session, port, secret, inbound, wake, report });
    tuneForRequests();
    printResult(options, { url }, () =>
      [
        ...(inbound ? [`Guarding ${inbound.forward} at ${inbound.address}.`] : []),
        `Give ${connection.name} these addresses, and keep them secret:`,
        `  ${url}/a2a/AGENT/`,
        `  ${url}/mcp/SERVER`,
        `  ${url}/mcp`,
      ].join('\n'),
    );
    await interrupted;
    await close();
  });
}

/** What is posted there has been unsealed. */
function isPrivateAddress(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, hostname } = new URL(address);
  return protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname));
}

async function inboundFor(
  name: string,
  forward: string,
  options: Options,
): Promise<SidecarOptions['inbound']> {
  if (!/^https?:/i.test(forward) || !URL.canParse(forward)) {
    throw new BadUse('--forward takes a full address, such as http://127.0.0.1:5101.');
  }
  const address = options.listen ?? (await addressInPolicy(name, options));
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw new BadUse(`${address} is not an HTTP address.`);
  const tls = tlsFor(new URL(address).hostname, options);
  if (/^https:/i.test(address) !== (tls !== undefined)) {
    throw new BadUse(
      'An https address goes with --tls-cert and --tls-key, and an http address without them.',
    );
  }
  if (new URL(address).origin === new URL(forward).origin)
    throw new BadUse(`The sidecar takes ${address}. Move the agent to another port.`);
  return { address, forward, tls };
}

async function addressInPolicy(name: string, options: Options): Promise<string> {
  const { loadPolicy } = await import('../policy-file.ts');
  const address = (await loadPolicy(options)).policy.agents.get(name)?.url;
  if (address !== undefined) return address;
  throw new BadUse(
    `--forward needs --listen, or \`agents.${name}.a2a\` in the policy: the sidecar listens there.`,
  );
}

export function requireLoopback(address: string): void {
  const { protocol, hostname } = URL.canParse(address) ? new URL(address) : ({} as URL);
  if (protocol !== 'http:' || !isLoopback(hostname))
    throw new BadUse(`The sidecar listens with plain HTTP on loopback only, and so not at ${address}.`);
}
