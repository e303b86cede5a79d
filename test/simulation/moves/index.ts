import type { Move } from '../requests.ts';
import * as answers from './answers.ts';
import * as approvals from './approvals.ts';
import * as faults from './faults.ts';
import * as hostile from './hostile.ts';
import * as keys from './keys.ts';
import * as principals from './principals.ts';
import * as work from './work.ts';

/** All that can happen in a step. A new kind of move is a file of its own, named here. */
export const MOVES: Move[] = [work, answers, hostile, keys, principals, approvals, faults].flatMap(
  ({ moves }) => Object.values(moves),
);
