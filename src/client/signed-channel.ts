import { provideKeys } from '../keys/domain.ts';
import { Home } from '../keys/home.ts';
import { KeyRing } from '../keys/key-ring.ts';
import { type Authentic, Channel } from '../transport/channel.ts';
import { GATEWAY, NAME } from '../wire/certificate.ts';
import { digest } from '../wire/digest.ts';
import { CHAIN_HEADER, ENVELOPE_HEADER, isId, type Request } from '../wire/envelope.ts';
import { newId, systemEnvironment } from '../wire/environment.ts';
import { isObject, parseJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { checkInHindsight, type Revocations, revoked } from '../wire/revocation.ts';
import { ReplayGuard } from './inbound/replay-guard.ts';

export interface ChannelOptions {
  readonly home: string;
  readonly as: string;
  /** What both ends are working on. A message that was signed for anything else is refused. */
  readonly session?: string | undefined;
  readonly revocations?: Revocations | undefined;
}

export interface SignedMessage {
  readonly from: string;
  readonly text: string;
  readonly time: number;
}

/** Makes a root, if the folder has none, and an identity for each name that lacks one. */
export async function createKeys(home: string, names: readonly string[]): Promise<void> {
  if (!names.every((name) => NAME.test(name) && name !== GATEWAY.name)) {
    const remedy = 'Start with a letter, go on with letters, digits, `_` or `-`, and do not use `gateway`.';
    throw new Refusal('malformed', 'That is not a name for a key.', remedy);
  }
  const parties = names.map((name) => ({ name, role: 'agent' as const }));
  await provideKeys(new Home(home).vault, parties, systemEnvironment);
}

/** Signing and the five gates with no gateway. Messages are text, for any transport. */
export class SignedChannel {
  private constructor(
    private readonly channel: Channel,
    private readonly guard: ReplayGuard,
    private readonly options: ChannelOptions,
  ) {}

  /** Open it once for each name and session: two would not know each other's nonces. */
  static async open(options: ChannelOptions): Promise<SignedChannel> {
    const { as, session } = options;
    if (session !== undefined && !isId(session)) throw new Refusal('malformed', '`session` is not an id.');
    const home = new Home(options.home);
    const ring = await KeyRing.load(home.vault, as, systemEnvironment);
    const guardName = `channel.${ring.party.name}.${digest(session ?? '')}`;
    const guard = await ReplayGuard.open(home.guardPath(guardName), systemEnvironment);
    const noTransport = (): never => {
      throw new Error('A signed channel sends nothing itself.');
    };
    return new SignedChannel(new Channel(ring, noTransport, systemEnvironment), guard, options);
  }

  async sign(to: string, text: string): Promise<string> {
    const binding = { session: this.options.session, action: newId(systemEnvironment) };
    const headers = await this.channel.sign(to, requestOf(text, {}), binding);
    return JSON.stringify({ envelope: headers[ENVELOPE_HEADER], chain: headers[CHAIN_HEADER], text });
  }

  /** Gives each message at most once, across restarts too. Otherwise it throws a Refusal. */
  async receive(message: string): Promise<SignedMessage> {
    const { sender, text, claims } = this.#authenticate(message);
    const refusal = revoked(sender, this.options.revocations);
    if (refusal) throw refusal;
    await this.guard.admit(claims, this.channel.ring.party.name, ({ session }) =>
      session === this.options.session
        ? undefined
        : new Refusal('no_grant', 'The message was signed for another session.'),
    );
    return { from: sender.name, text, time: claims.time };
  }

  /**
   * Who signed a saved message, and for whom. It is history: its age and nonce are not looked at.
   * One from a revoked key counts if you have held it since before that key was compromised.
   */
  verifySaved(message: string, heldSince?: number): SignedMessage & { readonly to: string } {
    const { sender, text, claims } = this.#authenticate(message);
    checkInHindsight(sender, { revocations: this.options.revocations, heldSince });
    return { from: sender.name, to: claims.to, text, time: claims.time };
  }

  #authenticate(message: string): Pick<Authentic, 'sender' | 'claims'> & { readonly text: string } {
    if (Buffer.byteLength(message) > LIMITS.bodyBytes)
      throw new Refusal('too_large', 'The message is too large.');
    const written = parseJson(Buffer.from(message));
    const { envelope, chain, text } = isObject(written) ? written : ({} as Record<string, undefined>);
    if (typeof envelope !== 'string' || typeof chain !== 'string' || typeof text !== 'string') {
      throw new Refusal('unsigned', 'The message is not signed.', 'Send what `sign` gives.');
    }
    const request = requestOf(text, { [ENVELOPE_HEADER]: envelope, [CHAIN_HEADER]: chain });
    const { sender, claims } = this.channel.authenticate(request);
    // Nothing here could hold it to its scope, so it would pass for its parent.
    if (sender.scopes.length > 0) throw new Refusal('not_permitted', 'A child key needs a gateway.');
    return { sender, text, claims };
  }
}

/** The body is the text as JSON, because UTF-8 would give all half characters the same bytes. */
function requestOf(text: string, headers: Request['headers']): Request {
  return { method: 'MESSAGE', target: '/', headers, body: Buffer.from(JSON.stringify(text)) };
}
