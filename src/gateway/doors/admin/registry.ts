import { REGISTERED } from '../../../rules/enrolment.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import type { Registry } from '../../../wire/registry.ts';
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
