import { Refusal } from '../../wire/refusal.ts';
import { clears, describeSecrecy, join, trustReaches } from '../label.ts';
import type { Situation } from '../situation.ts';

/** Rule 6. A tool can copy all that it reads into all that it changes, so nothing is laundered by one. */
export function toolsMoveData(situation: Situation): Refusal | undefined {
  if (situation.kind !== 'call') return undefined;
  const moved = join(situation.sentLabel, situation.addedLabel);
  const destinations = situation.tool.operation === 'fetch' ? situation.read : situation.changed;
  for (const { name, label } of destinations) {
    if (!clears(label, moved)) {
      const reason = `The call could move ${describeSecrecy(moved)} data to ${name}, which is ${describeSecrecy(label)}.`;
      return new Refusal('would_leak', reason, 'Name paths or resources that all have the same label.');
    }
  }
  const exalted = situation.changed.find(({ label }) => !trustReaches(moved.trust, label.trust));
  if (!exalted) return undefined;
  return new Refusal(
    'would_launder',
    `The call could put ${moved.trust}-trust data in ${exalted.name}, which is read as ${exalted.label.trust} trust.`,
    `Write to a resource of ${moved.trust} trust.`,
  );
}
