import { z } from 'zod';
import { isId } from '../../wire/envelope.ts';
import type { Json } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';

/** What authors sign. */

export const id = z.string().refine(isId);
export const entryKey = z
  .string()
  .regex(/^[\w./:-]{1,256}$/, 'Use up to 256 of A-Z, a-z, 0-9, _, ., /, : and -.');
const json = z.custom<Json>((value) => value !== undefined);
const lifetimeMs = z.int().min(1).max(LIMITS.mailMs);

/** A recipient's X25519 secret, encrypted so that only its identity key gives it back. */
export const spare = z.base64url().max(256).optional();

/** A statement is good for one request, so that it cannot be posted again or elsewhere. */
const bound = z.strictObject({ action: id, session: id, time: z.int() });

export const mailClaims = bound
  .extend({
    to: id,
    kind: z.enum(['work', 'data']),
    body: json.optional(),
    sealed: z.strictObject({ keyId: id, box: z.base64url(), spare }).optional(),
    ttlMs: lifetimeMs.optional(),
    /** The first invitation sets a tender's terms, and its id becomes the tender's. */
    opens: z
      .strictObject({
        rule: z.enum(['lowest', 'highest']),
        forMs: lifetimeMs,
        invited: z.array(id).min(1).max(100),
      })
      .optional(),
    tender: z.strictObject({ id, step: z.enum(['invite', 'bid', 'award']) }).optional(),
  })
  .refine(({ body, sealed }) => (body === undefined) !== (sealed === undefined));

export const entryClaims = bound.extend({
  key: entryKey,
  value: json,
  isLasting: z.boolean(),
  /** The version that this one replaces; 0 for none. Without it, any. */
  ifVersion: z.int().min(0).optional(),
});

export const handoffClaims = bound.extend({
  task: id,
  parentTask: id.optional(),
  worker: id,
  keyId: id,
  state: z.enum(['partial', 'complete']),
  /** Left out where it travels beside the statement, which can then be verified by one who may not see it. */
  content: json.optional(),
  contentDigest: id,
  /** Each names an agent or `server.tool`, and the id of the action that used it. */
  operations: z.array(z.strictObject({ target: id, action: id })).max(1000),
  dependencies: z.array(id).max(100),
  ttlMs: lifetimeMs,
});

export type MailClaims = z.output<typeof mailClaims>;
export type EntryClaims = z.output<typeof entryClaims>;
export type HandoffClaims = z.output<typeof handoffClaims>;
