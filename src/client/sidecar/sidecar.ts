import { type Listening, listen, requestListener, type Service } from '../../transport/http-server.ts';
import { refusalResponse } from '../../transport/message.ts';
import { inOwnProtocol } from '../../transport/refusal-forms.ts';
import type { TlsFiles } from '../../transport/tls.ts';
import { digest } from '../../wire/digest.ts';
import type { Request } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal, type Report } from '../../wire/refusal.ts';
import type { Authority, Connection } from '../connection.ts';
import { type Deliver, Guard } from '../inbound/guard.ts';
import { ReplayGuard } from '../inbound/replay-guard.ts';
import { forward } from '../outbound.ts';
import type { MeshTools } from './mesh-tools.ts';
import { toAgent } from './to-agent.ts';
import { Traces } from './traces.ts';
import { Turns } from './turns.ts';

export interface SidecarOptions {
  readonly connection: Connection;
  /** Act as this session's lead, or its principal. */
  readonly session?: string | undefined;
  /** The port of the outbound side. */
  readonly port?: number | undefined;
  /** The secret in the outbound address. Default: a new one. */
  readonly secret?: string | undefined;
  /** Listen at `address`, and guard the agent at `forward`. */
  readonly inbound?:
    | { readonly address: string; readonly forward: string; readonly tls?: TlsFiles | undefined }
    | undefined;
  /** Post the agent's mail to this address. */
  readonly wake?: string | undefined;
  readonly report: Report;
}

const OWN_PAGE = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** The side of a sidecar that one agent process calls out through. Its `url` holds the secret. */
export interface Outbound extends Listening {
  /** Gives work to that process, so that what it then calls is done under the work's grant. */
  deliverTo(address: string): Deliver;
  isAtWork(): boolean;
}

export async function startOutbound(options: Omit<SidecarOptions, 'inbound'>): Promise<Outbound> {
  const { connection, session, port, report } = options;
  const secret = options.secret ?? systemEnvironment.random(24).toString('base64url');
  const turns = new Turns();
  const traces = new Traces();
  const authorityOf = ({ headers }: Request): Authority => {
    const traced = traces.stamp(headers);
    // A linked agent's turn comes from mail, and says nothing of the tasks that run beside it.
    return traced?.session === undefined ? (turns.stamp() ?? traced ?? { session }) : traced;
  };
  const base = (): string => `${outward.url}/${secret}`;
  let loaded: Promise<MeshTools> | undefined;
  const meshTools = (): Promise<MeshTools> => {
    loaded ??= import('./mesh-tools.ts').then((tools) => new tools.MeshTools(connection, turns));
    return loaded;
  };
  const service = outboundService(connection, secret, base, authorityOf, meshTools, report);
  const outward = await listen(requestListener(service), port);
  const endHook =
    options.wake === undefined
      ? undefined
      : (await import('./wake-up-hook.ts')).startWakeUpHook(options.wake, connection, turns, report);
  return {
    url: base(),
    close() {
      endHook?.();
      return outward.close();
    },
    deliverTo: (address) => toAgent(address, connection, turns, traces),
    isAtWork: () => turns.isTaken,
  };
}

export async function startInbound(
  connection: Connection,
  address: string,
  deliver: Deliver,
  report: Report,
  tls?: TlsFiles,
): Promise<Listening> {
  const { hostname, port } = new URL(address);
  const replays = await ReplayGuard.open(
    connection.home.guardPath(`${connection.name}@${port}`),
    systemEnvironment,
  );
  const guard = new Guard(connection, replays, deliver, report);
  return listen(
    requestListener(guard),
    Number(port || (tls ? 443 : 80)),
    hostname.replace(/^\[|\]$/g, ''),
    tls,
  );
}

/** Its `url` is the agent's way out, and holds the secret. */
export async function startSidecar(options: SidecarOptions): Promise<Listening> {
  const { connection, inbound, report } = options;
  const outward = await startOutbound(options);
  let inward: Listening | undefined;
  const close = async (): Promise<void> => void (await Promise.all([outward.close(), inward?.close()]));
  try {
    if (inbound)
      inward = await startInbound(
        connection,
        inbound.address,
        outward.deliverTo(inbound.forward),
        report,
        inbound.tls,
      );
  } catch (error) {
    await close();
    throw error;
  }
  return { url: outward.url, close };
}

function outboundService(
  connection: Connection,
  secret: string,
  base: () => string,
  authorityOf: (request: Request) => Authority,
  meshTools: () => Promise<MeshTools>,
  report: Report,
): Service {
  const secretDigest = digest(secret);
  /** Digests are compared, so that the time taken says nothing about the secret. */
  const behindSecret = (request: Request): Request | undefined => {
    const [, first = '', target = ''] = /^\/([^/?]*)(.*)$/.exec(request.target) ?? [];
    return digest(first) === secretDigest ? { ...request, target: target.replace(/^\/+/, '/') } : undefined;
  };
  return {
    report,
    async handle(request, cancellation) {
      if (!OWN_PAGE.test(request.headers.origin ?? 'http://localhost'))
        throw new Refusal('not_permitted', 'A sidecar takes no requests from web pages on other hosts.');
      const inner = behindSecret(request);
      if (!inner)
        throw new Refusal(
          'not_found',
          'Nothing is offered at this path.',
          'Use the address that the sidecar printed.',
        );
      if (/^\/mesh\/?$/.test(inner.target))
        return (await meshTools()).handle(inner, authorityOf(request), cancellation);
      return forward(connection, inner, base(), merged(authorityOf(request), { cancellation }));
    },
    refuse(refusal, request) {
      const inner = behindSecret(request);
      return inner ? inOwnProtocol(refusal, inner) : refusalResponse(refusal);
    },
  };
}
