import type { Json } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';

/** In the order of their protobuf numbers, which JSON may use too. */
export const STATES = [
  'TASK_STATE_UNSPECIFIED',
  'TASK_STATE_SUBMITTED',
  'TASK_STATE_WORKING',
  'TASK_STATE_COMPLETED',
  'TASK_STATE_FAILED',
  'TASK_STATE_CANCELED',
  'TASK_STATE_INPUT_REQUIRED',
  'TASK_STATE_REJECTED',
  'TASK_STATE_AUTH_REQUIRED',
] as const;

export type TaskState = (typeof STATES)[number];

export function readState(written: Json = 0): TaskState {
  const state = STATES.find((name, number) => written === name || written === number);
  if (!state) throw new Refusal('malformed', 'A2A has no task state of this name.');
  return state;
}

const TERMINAL: readonly (TaskState | undefined)[] = [
  'TASK_STATE_COMPLETED',
  'TASK_STATE_FAILED',
  'TASK_STATE_CANCELED',
  'TASK_STATE_REJECTED',
];

export function hasEnded(state: TaskState | undefined): boolean {
  return TERMINAL.includes(state);
}

/** An ended task stays as it is, and one at work is not submitted again. */
export function mayFollow(from: TaskState | undefined, to: TaskState): boolean {
  if (hasEnded(from)) return to === from;
  return !(from === 'TASK_STATE_WORKING' && to === 'TASK_STATE_SUBMITTED');
}
