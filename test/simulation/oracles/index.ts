import type { World } from '../world.ts';
import { approvals } from './approvals.ts';
import { authority } from './authority.ts';
import { blast } from './blast.ts';
import { caps } from './caps.ts';
import { effects } from './effects.ts';
import { envelopes } from './envelopes.ts';
import { flows } from './flows.ts';
import { keys } from './keys.ts';
import { labels } from './labels.ts';
import { progress } from './progress.ts';
import { replay } from './replay.ts';
import { stops } from './stops.ts';
import { storage } from './storage.ts';

/** An oracle listens to some of these, and calls `fail` when a promise is broken. */
export type Oracle = (
  world: World,
  fail: (message: string) => void,
) => {
  /** A record has become durable. The history does not hold it yet. */
  committed?(record, attempt, facts): void;
  /** The same, for a record that the gateway wrote unasked. */
  logged?(record): void;
  stored?(commit): void;
  /** A request has reached an agent or a tool. */
  delivered?(effect): void;
  /** Someone has read marks that they did not know. */
  shown?(reader, marks): void;
  answered?(attempt, text: string, refusal): void;
  /** The faults have stopped, and all has had time to end. */
  ended?(chore): void;
};

/** Only `replay` and `blast` use code from `src/rules`. A new promise is a file of its own, named here. */
export const ORACLES: Record<string, Oracle> = {
  envelopes,
  keys,
  authority,
  stops,
  caps,
  approvals,
  flows,
  labels,
  effects,
  replay,
  progress,
  storage,
  blast,
};
