import type { KeyRing, WorkingKey } from '../keys/key-ring.ts';
import { type CertifiedKey, isInDate, type Party, writeChain } from '../wire/certificate.ts';
import { type Algorithm, keyIdOf, type Signer } from '../wire/crypto.ts';
import { digest } from '../wire/digest.ts';
import {
  type Binding,
  CHAIN_HEADER,
  ENVELOPE_HEADER,
  type Headers,
  meaningfulHeaders,
  type Request,
  type RequestClaims,
  readRequestClaims,
} from '../wire/envelope.ts';
import type { Environment } from '../wire/environment.ts';
import { signJws, splitJws, verifyJws } from '../wire/jws.ts';
import { merged } from '../wire/merged.ts';
import { hasCode, isRefusalCode, REFUSALS, Refusal, type RefusalCode } from '../wire/refusal.ts';
import { type Revocations, revoked } from '../wire/revocation.ts';
import type { Cancellation } from './cancellation.ts';
import { brokenOff } from './http-client.ts';
import { type Destination, discard, type Response, type Send, type WholeResponse } from './message.ts';
import { type PeerKey, PeerKeys } from './peer-keys.ts';
import { signAnswer, verifyAnswer } from './signed-answers.ts';

/** Marks a refusal that could not be signed, because the request's signer is not known. */
export const REFUSAL_HEADER = 'firebreak-refusal';

export function unsignedRefusal(refusal: Refusal, response: WholeResponse): WholeResponse {
  return {
    ...response,
    status: refusal.status,
    headers: { ...response.headers, [REFUSAL_HEADER]: refusal.code },
  };
}

/** A request that has passed the first gate. */
export interface Authentic {
  readonly sender: CertifiedKey;
  readonly claims: RequestClaims;
  readonly algorithm: Algorithm;
  /** Signs the answer, with the algorithm of the request. */
  answer(response: Response): Promise<Response>;
}

export interface Peer extends Destination, Party {
  /** Never use HS256 with this peer. */
  readonly isAsymmetric?: boolean;
}

export interface Trust {
  /** The root that certifies this name, if it is not our own. */
  partnerRootOf?(name: string): string | undefined;
  /** No answer is taken from these keys. */
  revocationsUnder?(rootKey: string): Revocations | undefined;
}

/** Every domain has a `gateway`, so an envelope that crosses names its recipient's root too. */
function addressAt(name: string, rootKey: string): string {
  return `${name}:${keyIdOf(rootKey)}`;
}

/**
 * One party's end of every signed exchange. The first request to a peer is signed with Ed25519 and brings
 * its chain, as does the answer. Both ends can then derive their HS256 keys, so there is no handshake.
 */
export class Channel {
  readonly #keys: PeerKeys;
  /** By origin and name: the key that last answered there, and the key of ours that it has seen. */
  readonly #met = new Map<string, { readonly theirs: CertifiedKey; readonly ours: WorkingKey }>();
  readonly #asymmetric = new Set<string>();

  constructor(
    readonly ring: KeyRing,
    private readonly transport: Send,
    private readonly environment: Environment,
    private readonly trust: Trust = {},
  ) {
    this.#keys = new PeerKeys(ring, (name) => trust.partnerRootOf?.(name) ?? ring.rootKey);
  }

  /** The first gate. */
  authenticate(request: Request): Authentic {
    const { certified, verifier, reverse, payload } = this.#open(request.headers);
    const claims = readRequestClaims(payload, request);
    if (claims.from !== certified.name)
      throw new Refusal('bad_signature', 'The signer is not the named sender.');
    if (!isInDate(certified, claims.time)) throw new Refusal('bad_certificate', 'The key is out of date.');
    return {
      sender: certified,
      claims: certified.rootKey === this.ring.rootKey ? claims : this.#fromPartner(claims),
      algorithm: verifier.algorithm,
      answer: async (response) => {
        if (reverse) return signAnswer(response, claims.nonce, reverse, {});
        const ours = await this.ring.current();
        return signAnswer(response, claims.nonce, ours.signer, chainOf(ours));
      },
    };
  }

  /** Who signed the envelope. That is known before the body is read, and says nothing about it. */
  signerOf(headers: Headers): CertifiedKey {
    return this.#open(headers).certified;
  }

  #open(headers: Headers): PeerKey & { readonly payload: ReturnType<typeof verifyJws> } {
    const envelope = headers[ENVELOPE_HEADER];
    if (envelope === undefined) {
      const remedy = 'Send it through a Firebreak sidecar or the SDK.';
      throw new Refusal('unsigned', 'The request is not signed.', remedy);
    }
    const jws = splitJws(envelope);
    const { certified, verifier, reverse } = this.#keyOf(jws.keyId, headers);
    return { certified, verifier, reverse, payload: verifyJws(jws, 'firebreak-request', verifier) };
  }

  /** Signs a request, sends it and verifies its answer. */
  async send(peer: Peer, request: Request, binding: Binding, cancellation?: Cancellation): Promise<Response> {
    const ours = await this.ring.current();
    const claims = this.#claims(peer, request, binding);
    const place = `${peer.origin} ${peer.name}`;
    const met = this.#met.get(place);
    const attempt = (signer: Signer, extra: Headers): Promise<Response> => {
      const headers = merged(request.headers, extra);
      headers[ENVELOPE_HEADER] = signJws('firebreak-request', claims, signer);
      return this.transport(peer, { ...request, headers }, cancellation);
    };

    let wasSent = false;
    const canUseHop = met?.ours === ours && isInDate(met.theirs, claims.time) && !this.#isRevoked(met.theirs);
    if (
      canUseHop &&
      met.theirs.rootKey === this.ring.rootKey &&
      !peer.isAsymmetric &&
      !this.#asymmetric.has(place)
    ) {
      const hop = this.#keys.hop(met.theirs, ours);
      const response = await attempt(hop.reverse, {});
      const code = response.headers[REFUSAL_HEADER];
      if (code === 'ed25519_required') this.#asymmetric.add(place);
      else if (code !== 'unknown_key') return this.#verify(peer, response, claims, () => hop).response;
      // That refusal is unsigned and may be a lie. The nonce stays the same, so at most one attempt is admitted.
      discard(response);
      wasSent = true;
    }
    const sending = attempt(ours.signer, chainOf(ours));
    const response = await (wasSent ? sending.catch(asBrokenOff(peer)) : sending);
    const verified = this.#verify(peer, response, claims, (keyId) => this.#keyOf(keyId, response.headers));
    this.#met.set(place, { theirs: verified.signer, ours });
    return verified.response;
  }

  /** The headers that sign a request with Ed25519, for one that is carried by other means and has no answer. */
  async sign(to: string, request: Request, binding: Binding): Promise<Headers> {
    const ours = await this.ring.current();
    const claims = this.#claims({ name: to }, request, binding);
    return { ...chainOf(ours), [ENVELOPE_HEADER]: signJws('firebreak-request', claims, ours.signer) };
  }

  #claims(
    peer: Pick<Peer, 'name'>,
    { method, target, headers, body }: Request,
    binding: Binding,
  ): RequestClaims {
    const partnerRoot = this.#partnerRootOf(peer.name);
    return {
      from: this.ring.party.name,
      to: partnerRoot === undefined ? peer.name : addressAt(peer.name, partnerRoot),
      session: binding.session,
      grant: binding.grant,
      action: binding.action,
      context: binding.context,
      method,
      target,
      headers: meaningfulHeaders(headers),
      time: this.environment.now(),
      nonce: this.environment.random(16).toString('base64url'),
      digest: digest(body),
    };
  }

  #partnerRootOf(name: string): string | undefined {
    const root = this.trust.partnerRootOf?.(name);
    return root === this.ring.rootKey ? undefined : root;
  }

  /** One that a partner signed for its own gateway or agents is no order here. */
  #fromPartner(claims: RequestClaims): RequestClaims {
    const { name } = this.ring.party;
    if (claims.to === addressAt(name, this.ring.rootKey)) return merged(claims, { to: name });
    throw new Refusal('wrong_recipient', 'The envelope is not addressed to this trust domain.');
  }

  #isRevoked(key: CertifiedKey): boolean {
    return revoked(key, this.trust.revocationsUnder?.(key.rootKey)) !== undefined;
  }

  #keyOf(keyId: string, headers: Headers): PeerKey {
    const chain = headers[CHAIN_HEADER];
    if (chain !== undefined) this.#keys.introduce(chain);
    return this.#keys.find(keyId);
  }

  #verify(
    peer: Peer,
    response: Response,
    { nonce, time }: RequestClaims,
    keyOf: (keyId: string) => PeerKey,
  ): { response: Response; signer: CertifiedKey } {
    const envelope = response.headers[ENVELOPE_HEADER];
    try {
      const jws = splitJws(envelope ?? '');
      const { certified, verifier } = keyOf(jws.keyId);
      const isPeer =
        certified.name === peer.name &&
        certified.role === peer.role &&
        time < certified.notAfter &&
        !this.#isRevoked(certified);
      if (isPeer && !(peer.isAsymmetric && verifier.algorithm !== 'Ed25519')) {
        return { response: verifyAnswer(response, jws, nonce, verifier), signer: certified };
      }
    } catch {
      // Refused below, whatever was wrong with it.
    }
    discard(response);
    throw envelope === undefined ? notSigned(peer, response) : wronglySigned(peer);
  }
}

function chainOf({ certified }: WorkingKey): Headers {
  return { [CHAIN_HEADER]: writeChain(certified.chain) };
}

const REMEDIES: Partial<Record<RefusalCode, string>> = {
  access_denied: "Use the gateway's public address, with a service token.",
  stale: 'Check both clocks.',
  too_large: 'Send less.',
  overloaded: 'Try again shortly.',
  store_unavailable: 'Try again later.',
};

/** A guard signs any other refusal. Some of those free the action's id, so they must not be taken on anyone's word. */
const BEFORE_A_GUARD: readonly string[] = ['signature', 'recipient', 'input'];

/** For a request's second attempt. That it found no connection does not show that the first was not delivered. */
function asBrokenOff({ name }: Peer): (error: unknown) => never {
  return (error) => {
    throw hasCode(error, 'upstream_unreachable') ? brokenOff(name) : error;
  };
}

/** Anyone could have written an unsigned answer, so only its code is looked at, and only to explain. */
function notSigned({ name, role }: Peer, { headers, status }: Response): Refusal {
  const code = headers[REFUSAL_HEADER];
  if (!isRefusalCode(code) || (role !== 'gateway' && !BEFORE_A_GUARD.includes(REFUSALS[code].rule))) {
    const remedy = 'Check that Firebreak is what listens at its address.';
    return new Refusal('bad_answer', `The answer of ${name} is not signed (HTTP ${status}).`, remedy);
  }
  const remedy = REMEDIES[code] ?? 'Check that both ends have keys from the same home folder.';
  return new Refusal(code, `${name} turned the request away: ${REFUSALS[code].meaning}`, remedy);
}

function wronglySigned({ name }: Peer): Refusal {
  return new Refusal('bad_answer', `The answer is not signed by ${name} for this request.`);
}
