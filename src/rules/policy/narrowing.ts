import { z } from 'zod';
import { type Json, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Scope } from '../scope.ts';
import { agentSet, compileUses } from './compile-scope.ts';
import { count, duration, list, name, operation, uses } from './terms.ts';

/** A further cut that a caller puts on a grant, or a parent on a child key. */
export interface Narrowing {
  readonly scope: Scope;
  readonly ttlMs?: number | undefined;
  /** How many more delegations may follow. */
  readonly depth?: number | undefined;
}

const narrowingFile = z.strictObject({
  agents: list(name).optional(),
  uses: uses.optional(),
  operations: list(operation).optional(),
  ttl: duration.optional(),
  depth: count.optional(),
});

/** Reads the policy's own syntax. A misspelt key is refused, since ignoring it would leave the grant wide. */
export function parseNarrowing(written: Json): Narrowing {
  const text = writeJson(written);
  if (text.length > LIMITS.narrowingBytes) {
    throw new Refusal('too_large', `The narrowing is larger than ${LIMITS.narrowingBytes} bytes.`);
  }
  // Each takes a pass over every value, and here it is an agent that writes them.
  if ((text.match(/\*\*?|\$/g) ?? []).length > LIMITS.narrowingWildcards) {
    const reason = `The narrowing has more than ${LIMITS.narrowingWildcards} wildcards and parameters.`;
    throw new Refusal('too_large', reason);
  }
  const parsed = narrowingFile.safeParse(written);
  if (!parsed.success) {
    const remedy = 'It takes `agents`, `uses`, `operations`, `ttl` and `depth`, written as in the policy.';
    throw new Refusal('malformed', 'The narrowing cannot be read.', remedy);
  }
  const { agents, uses: tools, operations, ttl, depth } = parsed.data;
  return {
    scope: { agents: agents && agentSet(agents), tools: tools && compileUses(tools), operations },
    ttlMs: ttl,
    depth,
  };
}
