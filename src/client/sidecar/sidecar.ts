import { type Listening, listen, requestListener, type Service } from '../../transport/http-server.ts';
import { refusalResponse } from '../../transport/message.ts';
import { inOwnProtocol } from '../../transport/refusal-forms.ts';
import { digest } from '../../wire/digest.ts';
import type { Request } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { Refusal, type Report } from '../../wire/refusal.ts';
import type { Authority, Connection } from '../connection.ts';
import { Guard } from '../inbound/guard.ts';
import { ReplayGuard } from '../inbound/replay-guard.ts';
import { forward } from '../outbound.ts';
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
  readonly inbound?: { readonly address: string; readonly forward: string } | undefined;
  readonly report: Report;
}

const OWN_PAGE = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** Its `url` is the agent's way out, and holds the secret. */
export async function startSidecar(options: SidecarOptions): Promise<Listening> {
  const { connection, session, port, inbound, report } = options;
  const secret = options.secret ?? systemEnvironment.random(24).toString('base64url');
  const turns = new Turns();
  const traces = new Traces();
  const authorityOf = ({ headers }: Request): Authority =>
    turns.stamp() ?? traces.stamp(headers) ?? { session };
  const base = (): string => `${outward.url}/${secret}`;
  const service = outboundService(connection, secret, base, authorityOf, report);
  const outward = await listen(requestListener(service), port);

  let inward: Listening | undefined;
  const close = async (): Promise<void> => void (await Promise.all([outward.close(), inward?.close()]));
  try {
    if (inbound) {
      const { hostname, port: inboundPort } = new URL(inbound.address);
      const replays = await ReplayGuard.open(
        connection.home.guardPath(`${connection.name}@${inboundPort}`),
        systemEnvironment,
      );
      const guard = new Guard(
        connection,
        replays,
        toAgent(inbound.forward, connection, turns, traces),
        report,
      );
      inward = await listen(
        requestListener(guard),
        Number(inboundPort || 80),
        hostname.replace(/^\[|\]$/g, ''),
      );
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { url: base(), close };
}

function outboundService(
  connection: Connection,
  secret: string,
  base: () => string,
  authorityOf: (request: Request) => Authority,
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
      return forward(connection, inner, base(), { ...authorityOf(request), cancellation });
    },
    refuse(refusal, request) {
      const inner = behindSecret(request);
      return inner ? inOwnProtocol(refusal, inner) : refusalResponse(refusal);
    },
  };
}
