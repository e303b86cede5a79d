import { isAbsolute } from 'node:path';
import { z } from 'zod';
import type { Event } from '../../../protocols/insight.ts';
import { clears } from '../../../rules/label.ts';
import type { Policy, Principal } from '../../../rules/policy/policy.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { canonicalPath } from '../../paths.ts';
import { type Entry, toolIn } from '../../trace/records.ts';
import { changesTrees, foldersAround, pathsIn, subjects } from '../../trace/trails.ts';
import type { Visit } from '../door.ts';
import { readInput } from './input.ts';

const naming = z.strictObject({ id: z.string().min(1).max(LIMITS.pathLength) });

/** The event that a request names. It is looked for only for an admin, since that can mean reading the whole log. */
export async function namedEvent(visit: Visit): Promise<Entry | undefined> {
  const { id } = readInput(visit, naming);
  const { trails, pipeline } = visit.services;
  const { policy } = pipeline.policies.current;
  if (!policy.principals.get(visit.caller.actor.name)?.isAdmin) return undefined;
  await trails.advance();
  if (!isAbsolute(id)) return trails.records.find(id);

  const path = canonicalPath(id, '/');
  // A file that no call has named may have come from a command, or with a folder.
  for (const place of [path, ...foldersAround(path)]) {
    let lastWrite: Entry | undefined;
    for await (const entry of trails.after(subjects.path(place), 0)) {
      const reaches = place === path || changesTrees(toolIn(policy, entry.record));
      if (reaches && pathsIn(policy, entry, 'changes').includes(place)) lastWrite = entry;
    }
    if (lastWrite) return lastWrite;
  }
  return undefined;
}

export function noSuchEvent(): Refusal {
  const remedy =
    'Give a position from `firebreak audit log`, an id, or the path of a file that a tool wrote.';
  return new Refusal('not_found', 'The log has no such event.', remedy);
}

/** Paths can carry what their writer knew, so they are shown only within the reader's clearance. */
export function eventOf(policy: Policy, { clearance }: Principal, entry: Entry, because?: number): Event {
  const { position, record } = entry;
  const label = record.label ?? entry.facts().ruling?.label;
  const paths = label && clears(clearance, label) ? pathsIn(policy, entry) : [];
  return { position, ...record, paths: paths.length > 0 ? paths : undefined, because };
}
