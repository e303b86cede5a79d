import { coding } from '../coding/set-up.ts';
import { handoffs } from '../handoffs/set-up.ts';
import { household } from '../household/set-up.ts';
import { release } from '../release/set-up.ts';
import { support } from '../support/set-up.ts';
import type { SetUp } from './set-up.ts';

export const SET_UPS: readonly SetUp[] = [coding, support, release, household, handoffs];
