import { Refusal } from '../../wire/refusal.ts';
import { trustReaches } from '../label.ts';
import { stain } from '../parties.ts';
import type { Showing } from '../showing.ts';
import type { Situation } from '../situation.ts';
import { type Draft, keys } from '../state.ts';

/** Rule 5. What an agent is shown joins its label, so what would sink it too far is not shown. */
export function readingStains(situation: Situation): Refusal | undefined {
  if (!('showing' in situation)) return undefined;
  const { reader, label, missed } = situation.showing;
  if (missed !== undefined)
    return new Refusal('contract_missed', missed, 'It must be sent as one JSON value.');
  if (trustReaches(label.trust, reader.minInputTrust)) return undefined;
  const reason = `The data has ${label.trust} trust, and ${reader.name} is shown nothing below ${reader.minInputTrust}.`;
  const isUnseen = situation.kind === 'take' || (situation.kind === 'delegate' && situation.action.isHandoff);
  const remedy = isUnseen
    ? 'No contract applies here. Leave it to an agent that may be shown it.'
    : 'A contract in the policy would let a fixed shape through.';
  return new Refusal('input_untrusted', reason, remedy);
}

/** The other half of the rule: what showing something leaves behind. */
export function recordShowing(draft: Draft, session: string, showing: Showing, now: number): void {
  const { reader, source, label, opened, passed, release } = showing;
  stain(draft, reader, { at: now, session, sources: [source, ...opened.map((each) => each.source)], label });
  for (const { id, ...reference } of passed) {
    if (reference.holders.includes(reader.name)) continue;
    draft.set(keys.reference(session, id), { ...reference, holders: [...reference.holders, reader.name] });
  }
  if (release) draft.set(release.key, release.times);
}
