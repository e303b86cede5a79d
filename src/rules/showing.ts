import type { Json } from '../wire/json.ts';
import type { Gist } from './action.ts';
import { type Contract, fit, released } from './contract.ts';
import { clears, joinAll, type Label, trustReaches } from './label.ts';
import type { Member } from './parties.ts';
import { type Key, keys, type Reference, type State } from './state.ts';

export interface HeldReference extends Reference {
  readonly id: string;
}

/** What a reader would be shown of some content, once its contract and references are taken into account. */
export interface Showing {
  readonly reader: Member;
  readonly source: string;
  readonly label: Label;
  /** The label of the content as it came. */
  readonly offeredLabel: Label;
  readonly fitted?: Json | undefined;
  /** Why the content does not fit its contract. */
  readonly missed?: string | undefined;
  /** References that the reader may be shown, and those that it only gets to pass on. */
  readonly opened: readonly HeldReference[];
  readonly passed: readonly HeldReference[];
  /** The use of a contract's release that this would be. */
  readonly release?: { readonly key: Key<readonly number[]>; readonly times: readonly number[] } | undefined;
}

export interface Offer {
  /** The agent, principal or tool that the content comes from. */
  readonly source: string;
  readonly label: Label;
  readonly gist: Gist;
  readonly references: readonly HeldReference[];
  readonly contract: Contract | undefined;
}

export function mayBeShown(reader: Member, label: Label): boolean {
  return trustReaches(label.trust, reader.minInputTrust) && clears(reader.clearance, label);
}

export function heldReference(
  state: State,
  session: string,
  id: string,
  holder: string,
): HeldReference | undefined {
  const reference = state.get(keys.reference(session, id));
  return reference?.holders.includes(holder) ? { ...reference, id } : undefined;
}

export function show(state: State, offer: Offer, reader: Member, now: number): Showing {
  const { source, contract, references } = offer;
  if (contract) return showUnderContract(state, offer, contract, reader, now);
  const opened = references.filter(({ label }) => mayBeShown(reader, label));
  const passed = references.filter((reference) => !opened.includes(reference));
  return { reader, source, label: joinAll(offer.label, opened), offeredLabel: offer.label, opened, passed };
}

/** For a conversation that is handed off: we do not see it, so no contract applies and no reference is filled in. */
export function showAsItIs({ source, label, references }: Offer, reader: Member): Showing {
  return { reader, source, label, offeredLabel: label, opened: [], passed: references };
}

function showUnderContract(
  state: State,
  offer: Offer,
  contract: Contract,
  reader: Member,
  now: number,
): Showing {
  const bare = { reader, source: offer.source, offeredLabel: offer.label, opened: [], passed: [] };
  const result = fit(contract.shape, offer.gist.value);
  if ('missed' in result) {
    return { ...bare, label: offer.label, missed: `It does not fit \`${contract.name}\`: ${result.missed}.` };
  }
  const fitting: Showing = { ...bare, label: { ...offer.label, trust: 'high' }, fitted: result.value };
  const { releases } = contract;
  if (!releases) return fitting;

  const label = released(fitting.label, releases);
  if (clears(label, fitting.label)) return fitting;
  const key = keys.releases(contract.name, offer.source);
  const recent = (state.get(key) ?? []).filter((time) => time > now - releases.perMs);
  return recent.length < releases.times
    ? { ...fitting, label, release: { key, times: [...recent, now] } }
    : fitting;
}
