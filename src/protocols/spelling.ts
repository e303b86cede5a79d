import { foldName } from '../wire/fold-name.ts';
import { isObject, type Json, type JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';

/**
 * Makes a reader for one kind of object. It gives every known field its one spelling and drops those that
 * are null, so that no other parser finds a field that we did not judge. Unknown fields pass as they are.
 */
export function objectReader(
  what: string,
  fields: readonly string[],
): (value: Json | undefined) => JsonObject {
  const known = new Set(fields);
  const byFoldedName = new Map(fields.map((field) => [foldName(field), field]));
  return (value) => {
    if (!isObject(value)) throw new Refusal('malformed', `${what} must be an object.`);
    const keys = Object.keys(value);
    if (keys.length > LIMITS.fieldsPerObject) {
      const reason = `${what} has more than ${LIMITS.fieldsPerObject} fields.`;
      throw new Refusal('too_large', reason, 'Put data in a part, or in `metadata`.');
    }
    if (keys.every((key) => known.has(key) && value[key] !== null)) return value;
    const entries = new Map<string, Json | undefined>();
    for (const [key, field] of Object.entries(value)) {
      const name = byFoldedName.get(foldName(key)) ?? key;
      if (entries.has(name))
        throw new Refusal('malformed', `${what} has \`${name}\` in two spellings.`, 'Give it once.');
      entries.set(name, field === null && known.has(name) ? undefined : field);
    }
    return Object.fromEntries(entries);
  };
}
