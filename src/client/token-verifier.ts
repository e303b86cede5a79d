import { parseNarrowing } from '../rules/policy/narrowing.ts';
import { type Terms, termsAllow, termsOf } from '../rules/tokens.ts';
import { isInDate } from '../wire/certificate.ts';
import { verifyingKey } from '../wire/crypto.ts';
import { readRequestClaims } from '../wire/envelope.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { passGates } from '../wire/gates.ts';
import { isObject, type JsonObject, parseJson } from '../wire/json.ts';
import { splitJws, verifyJws } from '../wire/jws.ts';
import { type Certify, knownChains, remembering } from '../wire/known-chains.ts';
import { Refusal } from '../wire/refusal.ts';
import { verifyRegistry } from '../wire/registry.ts';
import { type Revocations, withRevocations } from '../wire/revocation.ts';
import { readToken, type Token, tokenFault } from '../wire/token.ts';
import { ReplayGuard } from './inbound/replay-guard.ts';
import { presentedRequest } from './tokens.ts';

export interface VerifierOptions {
  /** The root's public key, which `firebreak keys list` shows. */
  readonly rootKey: string;
  /** This server's name in the policy. */
  readonly server: string;
  /** A file of its own, which keeps a restart from letting a call in twice. */
  readonly guardFile: string;
}

export interface AdmittedCall {
  readonly agent: string;
  readonly session: string;
  readonly tool: string;
  readonly args: JsonObject;
}

/** Judges calls that come with a token, from the root's public key alone. */
export class TokenVerifier {
  readonly #certify: Certify;
  readonly #read: (text: string) => { readonly token: Token; readonly terms: Terms };
  #revocations: Revocations = {};

  private constructor(
    private readonly options: VerifierOptions,
    private readonly replays: ReplayGuard,
  ) {
    this.#certify = knownChains(options.rootKey);
    this.#read = remembering((text) => {
      const token = readToken(text, this.#certify);
      return { token, terms: termsOf(token) };
    });
  }

  static async open(options: VerifierOptions): Promise<TokenVerifier> {
    return new TokenVerifier(options, await ReplayGuard.open(options.guardFile, systemEnvironment));
  }

  /** Takes up the revocations in what `GET /keys` gives. An older registry takes none away. */
  update(registry: unknown): void {
    const { revocations } = verifyRegistry(registry, this.options.rootKey);
    this.#revocations = withRevocations(this.#revocations, revocations);
  }

  /** Gives the call that `tokens.present` signed, or throws a Refusal. */
  async admit(presentation: string): Promise<AdmittedCall> {
    const { envelope, chain, body } = fieldsOf(presentation);
    if (typeof envelope !== 'string' || typeof chain !== 'string' || typeof body !== 'string')
      throw malformed();
    const presenter = this.#certify(chain);
    const verifier = verifyingKey(presenter.publicKey, presenter.keyId);
    const payload = verifyJws(splitJws(envelope), 'firebreak-request', verifier);
    const claims = readRequestClaims(payload, presentedRequest(Buffer.from(body)));
    if (!isInDate(presenter, claims.time)) throw new Refusal('bad_certificate', 'The key is out of date.');
    const { token: text, tool, args } = fieldsOf(body);
    if (typeof text !== 'string' || typeof tool !== 'string' || !isObject(args)) throw malformed();

    const { token, terms } = this.#read(text);
    const { replays } = this;
    const audience = this.options.server;
    const now = systemEnvironment.now();
    const refusal = passGates(claims, {
      name: audience,
      now,
      floor: replays.floor,
      binding: () => tokenFault(token, { audience, presenter, now, revocations: this.#revocations }),
      hasSeen: () => replays.hasSeen(claims),
    });
    if (refusal) throw refusal;
    replays.remember(claims);
    await replays.cover(claims.time);
    const scopes = [...terms.scopes, ...presenter.scopes.map((scope) => parseNarrowing(scope).scope)];
    if (!termsAllow({ ...terms, scopes }, tool, args))
      throw new Refusal('grant_denied', 'The token does not cover this call.');
    return { agent: presenter.name, session: token.session, tool, args };
  }
}

function fieldsOf(text: string): JsonObject {
  const value = parseJson(Buffer.from(text));
  return isObject(value) ? value : {};
}

function malformed(): Refusal {
  return new Refusal('malformed', 'This is not what `tokens.present` gives.');
}
