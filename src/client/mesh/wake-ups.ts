import { unsignedRefusal } from '../../transport/channel.ts';
import type { Service } from '../../transport/http-server.ts';
import { emptyResponse, refusalResponse } from '../../transport/message.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import { signingFetch } from '../fetch.ts';
import type { ReplayGuard } from '../inbound/replay-guard.ts';
import type { Mail } from './inbox.ts';
import { Mesh } from './mesh.ts';

export type WakeUp = Pick<Mail, 'id' | 'text' | 'mesh' | 'fetch'>;

export const noVerifiedBlock = (): Refusal =>
  new Refusal('unsigned', 'This turn has no verified identity block.', 'Send it through the gateway.');

/** Anyone can write what looks like a block, so a turn begins only on the signature of the agent's own sidecar. */
export function wakeUpService(
  connection: Connection,
  replays: ReplayGuard,
  takeTurn: (wakeUp: WakeUp) => unknown,
): Service {
  const { name, channel } = connection;
  return {
    report: console.error,
    refuse: (refusal) => unsignedRefusal(refusal, refusalResponse(refusal)),
    async handle(request) {
      const { sender, claims } = channel.authenticate(request);
      if (sender.name !== name || sender.scopes.length > 0 || claims.method !== 'POST')
        throw noVerifiedBlock();
      await replays.admit(claims, name, () => undefined);
      const { action: id, session, grant } = claims;
      const authority = grant === undefined ? {} : { session, grant };
      const mesh = new Mesh(connection, authority);
      await takeTurn({
        id,
        text: request.body.toString(),
        mesh,
        fetch: signingFetch(connection, () => authority),
      });
      return emptyResponse(204);
    },
  };
}
