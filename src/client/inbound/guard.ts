import { CARD_PATH } from '../../protocols/a2a/card.ts';
import type { DeliveryContext } from '../../protocols/admin.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { type Authentic, unsignedRefusal } from '../../transport/channel.ts';
import type { Service } from '../../transport/http-server.ts';
import { type Response, refusalResponse, type WholeResponse } from '../../transport/message.ts';
import type { Request, RequestClaims } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { passGates } from '../../wire/gates.ts';
import { asRefusal, Refusal, type Report } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import type { ReplayGuard } from './replay-guard.ts';
import type { Work } from './work.ts';

/** Hands a request to the agent. It comes with no work if it only asks for the card. */
export type Deliver = (
  request: Request,
  work: Work | undefined,
  cancellation: Cancellation,
) => Promise<Response>;

/** The five gates in front of an agent. It lets through what the gateway signed, and signs each answer. */
export class Guard implements Service {
  constructor(
    private readonly connection: Connection,
    private readonly replays: ReplayGuard,
    private readonly deliver: Deliver,
    readonly report: Report,
  ) {}

  async handle(request: Request, cancellation: Cancellation): Promise<Response> {
    const authentic = this.connection.channel.authenticate(request);
    try {
      const work = await this.#admit(authentic);
      const headers = { ...authentic.claims.headers, accept: request.headers.accept };
      return await authentic.answer(await this.deliver({ ...request, headers }, work, cancellation));
    } catch (error) {
      return authentic.answer(refusalResponse(asRefusal(error, this.report)));
    }
  }

  refuse(refusal: Refusal): WholeResponse {
    return unsignedRefusal(refusal, refusalResponse(refusal));
  }

  async #admit({ sender, claims }: Authentic): Promise<Work | undefined> {
    const isCard =
      claims.method === 'GET' && claims.target.endsWith(`/${CARD_PATH}`) && !claims.target.includes('?');
    // Before the nonce is kept, so that another agent cannot fill our memory.
    if (sender.role !== 'gateway' && !(sender.role === 'principal' && isCard)) {
      throw new Refusal(
        'not_permitted',
        `${this.connection.name} takes work only from the gateway.`,
        'Send it there.',
      );
    }
    const { replays } = this;
    const now = systemEnvironment.now();
    const refusal = passGates(claims, {
      name: this.connection.name,
      now,
      floor: replays.floor,
      binding: () => (isCard ? undefined : binding(claims, now)),
      hasSeen: () => replays.hasSeen(claims),
    });
    replays.remember(claims);
    if (refusal) throw refusal;
    await replays.cover(claims.time);
    if (isCard) return undefined;
    return { ...(claims.context as DeliveryContext), session: claims.session as string, grant: claims.grant };
  }
}

function binding({ session, grant, context }: RequestClaims, now: number): Refusal | undefined {
  const { task, expiresAt = 0 } = (context ?? {}) as Partial<DeliveryContext>;
  const isBound = session !== undefined && task !== undefined && (grant === undefined || now < expiresAt);
  return isBound ? undefined : new Refusal('no_grant', 'The request belongs to no live task.');
}
