import { z } from 'zod';
import { digestOfJson } from '../../wire/digest.ts';
import { isObject, type JsonObject, parseJson, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';

const jsonObject = z.custom<JsonObject>(isObject);

const pinnedAgent = z
  .object({
    digest: z.string(),
    /** The agent's answers were signed when it was pinned, so from then on they must be. */
    guarded: z.boolean(),
    card: jsonObject,
    extended: z
      .object({ digest: z.string(), card: jsonObject })
      .refine((pin) => pin.digest === digestOfJson(pin.card))
      .optional(),
  })
  .refine((pin) => pin.digest === digestOfJson(pin.card));

const pinnedTool = z
  .object({ digest: z.string(), definition: jsonObject })
  .refine((pin) => pin.digest === digestOfJson(pin.definition));

const lockFile = z.object({
  version: z.literal(1),
  agents: z.record(z.string(), pinnedAgent),
  servers: z.record(z.string(), z.object({ tools: z.record(z.string(), pinnedTool) })),
});

/** The cards and tool descriptions that a person has seen, whole, so that a change can be shown. */
export type Lock = z.infer<typeof lockFile>;
export type PinnedAgent = z.infer<typeof pinnedAgent>;

const EMPTY_LOCK: Lock = { version: 1, agents: {}, servers: {} };

export function parseLock(text: string | undefined): Lock {
  if (text === undefined) return EMPTY_LOCK;
  const remedy = 'Restore it, or delete it and run `firebreak pin`.';
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    throw new Refusal('bad_policy', 'firebreak.lock is not valid JSON.', remedy);
  }
  const parsed = lockFile.safeParse(value);
  if (parsed.success) return parsed.data;
  const place = parsed.error.issues[0]?.path.join('.');
  throw new Refusal('bad_policy', `firebreak.lock is damaged or was edited by hand, at ${place}.`, remedy);
}

export function writeLock(lock: Lock): string {
  return `${writeJson(lock, 2)}\n`;
}
