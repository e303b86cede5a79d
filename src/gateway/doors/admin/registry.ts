import type { WorkingKey } from '../../../keys/key-ring.ts';
import { REGISTERED } from '../../../rules/enrolment.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import { GATEWAY } from '../../../wire/certificate.ts';
import type { Registry } from '../../../wire/registry.ts';
import type { Revocations } from '../../../wire/revocation.ts';
import { type Statement, signStatement } from '../../../wire/statement.ts';
import type { Services } from '../door.ts';

/** Signed with Ed25519, so that it can be handed on to a verifier that has no gateway. */
export async function signedRegistry({ reader, ring, pipeline }: Services): Promise<Statement> {
  const [keys = {}, revocations = {}] = await Promise.all([
    reader.fetch(REGISTERED),
    reader.fetch(REVOCATIONS),
  ]);
  const { signer, certified } = await ring.current();
  const registry: Registry = { time: pipeline.environment.now(), keys, revocations };
  return signStatement('firebreak-registry', registry, signer, certified.chain);
}

const signed = new WeakMap<
  WorkingKey,
  { readonly from: Revocations | undefined; readonly statement: Statement }
>();

/** Every guard asks for this all the time, so it comes from memory and is signed once. */
export async function revokedGateways({ keyStatus, ring, pipeline }: Services): Promise<Statement> {
  const key = await ring.current();
  const from = keyStatus.revocationsUnder();
  const last = signed.get(key);
  if (last && last.from === from) return last.statement;
  const revocations = Object.fromEntries(
    Object.entries(from ?? {}).filter(([, { holder }]) => holder === GATEWAY.name),
  );
  const registry: Registry = { time: pipeline.environment.now(), keys: {}, revocations };
  const statement = signStatement('firebreak-registry', registry, key.signer, key.certified.chain);
  signed.set(key, { from, statement });
  return statement;
}
