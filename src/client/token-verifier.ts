import { KeptRevocations } from '../keys/kept-revocations.ts';
import { parseNarrowing } from '../rules/policy/narrowing.ts';
import { type Terms, termsAllow, termsOf } from '../rules/tokens.ts';
import { isInDate } from '../wire/certificate.ts';
import { isPublicKey, verifyingKey } from '../wire/crypto.ts';
import { readRequestClaims } from '../wire/envelope.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { isObject, type JsonObject, parseJson } from '../wire/json.ts';
import { splitJws, verifyJws } from '../wire/jws.ts';
import { type Certify, knownChains, remembering } from '../wire/known-chains.ts';
import { Refusal } from '../wire/refusal.ts';
import { readToken, type Token, tokenFault, undermined } from '../wire/token.ts';
import { ReplayGuard } from './inbound/replay-guard.ts';
import { presentedRequest } from './tokens.ts';

export interface VerifierOptions {
  /** The root's public key, which `firebreak keys list` shows. */
  readonly rootKey: string;
  /** This server's name in the policy. */
  readonly server: string;
  /** A file of its own, which keeps a restart from letting a call in twice. Revocations are kept beside it. */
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

  private constructor(
    private readonly options: VerifierOptions,
    private readonly replays: ReplayGuard,
    private readonly revocations: KeptRevocations,
  ) {
    this.#certify = knownChains(options.rootKey);
    this.#read = remembering((text) => {
      const token = readToken(text, this.#certify);
      return { token, terms: termsOf(token) };
    });
  }

  static async open(options: VerifierOptions): Promise<TokenVerifier> {
    const { guardFile, rootKey } = options;
    if (!isPublicKey(rootKey))
      throw new Refusal('malformed', '`rootKey` is not a public key.', '`firebreak keys list` shows it.');
    const replays = await ReplayGuard.open(guardFile, systemEnvironment);
    return new TokenVerifier(options, replays, await KeptRevocations.open(`${guardFile}.revocations`));
  }

  /** Takes up the revocations in what `GET /keys` gives. Neither an older registry nor a restart takes one away. */
  update(registry: unknown): Promise<void> {
    return this.revocations.learn(registry, this.options.rootKey);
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
    if (claims.from !== presenter.name)
      throw new Refusal('bad_signature', 'The signer is not the named sender.');
    if (!isInDate(presenter, claims.time)) throw new Refusal('bad_certificate', 'The key is out of date.');
    const { token: text, tool, args } = fieldsOf(body);
    if (typeof text !== 'string' || typeof tool !== 'string' || !isObject(args)) throw malformed();

    const { token, terms } = this.#read(text);
    const audience = this.options.server;
    const now = systemEnvironment.now();
    const revocations = this.revocations.all;
    await this.replays.admit(
      claims,
      audience,
      () => tokenFault(token, { audience, presenter, now, revocations }) ?? undermined(token, revocations),
    );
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
