import { EXTENDED_QUERY, endpointsOf, isCardPath } from '../../protocols/a2a/card.ts';
import { writeCall } from '../../protocols/a2a/outward.ts';
import type { DeliveryContext } from '../../protocols/admin.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { type Authentic, unsignedRefusal } from '../../transport/channel.ts';
import type { Service } from '../../transport/http-server.ts';
import {
  emptyResponse,
  type Response,
  refusalResponse,
  type WholeResponse,
} from '../../transport/message.ts';
import type { Request, RequestClaims } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { type JsonObject, parseJson } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import { asRefusal, Refusal, type Report } from '../../wire/refusal.ts';
import { revoked } from '../../wire/revocation.ts';
import type { Connection } from '../connection.ts';
import type { ReplayGuard } from './replay-guard.ts';
import type { Work } from './work.ts';

/** Hands a request to the agent. It comes with no work if it only asks for the card. `query` is a credential. */
export type Deliver = (
  request: Request,
  work: Work | undefined,
  cancellation: Cancellation,
  query?: string,
) => Promise<Response>;

/** The five gates in front of an agent. It lets through what the gateway signed, and signs each answer. */
export class Guard implements Service {
  constructor(
    private readonly connection: Connection,
    private readonly replays: ReplayGuard,
    private readonly deliver: Deliver,
    readonly report: Report,
  ) {
    connection.watchGateways();
  }

  async handle(request: Request, cancellation: Cancellation): Promise<Response> {
    const authentic = this.connection.channel.authenticate(request);
    try {
      const work = await this.#admit(authentic);
      // The signature on the answer is the proof that the gateway asks for.
      if (work?.webhook === 'challenge') return await authentic.answer(emptyResponse(204));
      const { claims } = authentic;
      const { headers: credentials, query } = (claims.context ?? {}) as Partial<DeliveryContext>;
      const plain = {
        ...request,
        headers: merged(credentials ?? {}, merged(claims.headers, { accept: request.headers.accept })),
      };
      const isExtended = !work && request.target.endsWith(EXTENDED_QUERY);
      return await authentic.answer(
        await (isExtended
          ? this.#extendedCard(plain, cancellation, query)
          : this.deliver(plain, work, cancellation, query)),
      );
    } catch (error) {
      return authentic.answer(refusalResponse(asRefusal(error, this.report)));
    }
  }

  refuse(refusal: Refusal): WholeResponse {
    return unsignedRefusal(refusal, refusalResponse(refusal));
  }

  /** The guard writes this call itself, so that a principal can send the agent nothing else. */
  async #extendedCard(request: Request, cancellation: Cancellation, query?: string): Promise<Response> {
    const response = await this.deliver(
      { ...request, target: withoutExtended(request.target) },
      undefined,
      cancellation,
      query,
    );
    if (response.status !== 200 || !('body' in response)) return response;
    const [endpoint] = endpointsOf(parseJson(response.body) as JsonObject);
    if (!endpoint) return emptyResponse(404);
    const call = writeCall(endpoint, 'GetExtendedAgentCard', {});
    return this.deliver(
      { ...call, headers: { ...request.headers, ...call.headers } },
      undefined,
      cancellation,
      query,
    );
  }

  async #admit({ sender, claims }: Authentic): Promise<Work | undefined> {
    const path = claims.method === 'GET' ? withoutExtended(claims.target) : '';
    const isCard = isCardPath(path) && !path.includes('?');
    // Before the nonce is kept, so that another agent cannot fill our memory.
    if (sender.role !== 'gateway' && !(sender.role === 'principal' && isCard)) {
      throw new Refusal(
        'not_permitted',
        `${this.connection.name} takes work only from the gateway.`,
        'Send it there.',
      );
    }
    const revocation = revoked(sender, this.connection.revokedGateways?.all);
    if (revocation) throw revocation;
    await this.replays.admit(claims, this.connection.name, () =>
      isCard ? undefined : binding(claims, systemEnvironment.now()),
    );
    if (isCard) return undefined;
    return merged(claims.context as DeliveryContext, {
      session: claims.session as string,
      grant: claims.grant,
    });
  }
}

function withoutExtended(target: string): string {
  return target.endsWith(EXTENDED_QUERY) ? target.slice(0, -EXTENDED_QUERY.length) : target;
}

function binding({ session, grant, context }: RequestClaims, now: number): Refusal | undefined {
  const { task, expiresAt = 0 } = (context ?? {}) as Partial<DeliveryContext>;
  const isBound = session !== undefined && task !== undefined && (grant === undefined || now < expiresAt);
  return isBound ? undefined : new Refusal('no_grant', 'The request belongs to no live task.');
}
