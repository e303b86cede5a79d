import { PassThrough } from 'node:stream';
import { jsonResponse, STREAM_HEADERS } from '../../../src/transport/message.ts';
import { Refusal } from '../../../src/wire/refusal.ts';
import { writeMarks } from '../marks.ts';
import { contractValue, type Move, speech } from '../requests.ts';

/** Agents and tools answer what they were given: well, in pieces, twice, with an error, or never. */

const outcomeOf = ({ rpc }, outcome) => ({ jsonrpc: '2.0', id: rpc.id, ...outcome });

function answerAsTool(world, dice, effect, mustEnd: boolean): void {
  const { attempt, tool, result } = effect;
  const contract = attempt?.admittedUnder.agents[attempt.actor].results?.[tool];
  const value = contract && dice.chance(0.8) && contractValue(world, dice, { mind: result }, contract);
  const text = value ? JSON.stringify(value) : writeMarks(result);
  const outcome =
    !mustEnd && dice.chance(0.05)
      ? { error: { code: -32000, message: text } }
      : { result: { content: [{ type: 'text', text }] } };
  effect.resolve(jsonResponse(outcomeOf(effect, outcome)));
}

function streamTo(effect, events): void {
  if (!effect.stream) {
    effect.stream = new PassThrough({ objectMode: true }).on('error', () => {});
    effect.resolve({ status: 200, headers: STREAM_HEADERS, events: effect.stream });
    effect.reject = (reason) => effect.stream.destroy(reason);
  }
  effect.stream.write(events.map((event) => ({ data: JSON.stringify(outcomeOf(effect, event)) })));
}

/** Tells whether that was all. */
function answerAsAgent(world, dice, effect, mustEnd: boolean): boolean {
  const { attempt, rpc, name } = effect;
  const task = world.history.sessions.get(attempt.session).tasks.get(attempt.task);
  const work = effect.work ?? { actor: name, session: attempt.session, mind: task.owner.calleeMind };
  const contract = attempt.admittedUnder.agents[attempt.actor]?.calls[name]?.returns;
  const text = speech(world, dice, work);
  const value = contract && contractValue(world, dice, work, contract);
  const isStream = rpc.method === 'SendStreamingMessage';
  const states =
    rpc.method === 'CancelTask'
      ? ['CANCELED']
      : ['COMPLETED', 'COMPLETED', 'FAILED', 'INPUT_REQUIRED', 'WORKING', 'WORKING'];
  const state = mustEnd ? states[0] : dice.of(states);
  const isError = !mustEnd && dice.chance(0.04);
  world.tell(() => `${name} answers ${effect.action}: ${isError ? 'an error' : state}`);

  const ids = { taskId: `own-${task.step}`, contextId: `context-${task.step}` };
  const parts = [value ? { data: value } : { text }];
  const message = { messageId: `r${world.step}`, role: 'ROLE_AGENT', parts, metadata: { text } };
  const status = { state: `TASK_STATE_${state}`, message };
  const whole = { id: ids.taskId, contextId: ids.contextId, status };
  const update = effect.stream ? { statusUpdate: { ...ids, status } } : { task: whole };
  const result = attempt.kind === 'delegate' ? update : whole;
  const outcome = isError ? { error: { code: -32603, message: text } } : { result };
  attempt.wasLastWord = !isError && !['WORKING', 'INPUT_REQUIRED'].includes(state);
  attempt.wasApproving = !isError && state === 'COMPLETED' && value?.ok === true && !value.note;

  if (!isStream) effect.resolve(jsonResponse(outcomeOf(effect, outcome)));
  else streamTo(effect, dice.chance(0.15) ? [outcome, outcome] : [outcome]);
  const isAll = !isStream || isError || state !== 'WORKING';
  if (isAll) effect.stream?.end();
  return isAll;
}

export function answer(world, dice, effect, mustEnd = false): void {
  if (effect.tool) {
    world.tell(() => `${effect.tool} answers ${effect.action}`);
    answerAsTool(world, dice, effect, mustEnd);
  } else if (!answerAsAgent(world, dice, effect, mustEnd)) return;
  world.upstreams.waiting.delete(effect);
}

export const moves: Record<string, Move> = {
  toolAnswers: {
    weight: 170,
    play(world, dice) {
      const effect = dice.among([...world.upstreams.waiting].filter(({ tool }) => tool));
      if (effect) answer(world, dice, effect);
    },
  },
  agentAnswers: {
    weight: 140,
    play(world, dice) {
      const effect = dice.among([...world.upstreams.waiting].filter(({ tool }) => !tool));
      if (effect) answer(world, dice, effect);
    },
  },
  answerIsLost: {
    weight: 8,
    play(world, dice) {
      const effect = dice.among(world.upstreams.waiting);
      if (!effect) return;
      world.tell(() => `the answer to ${effect.action} is lost`);
      world.count('faults', 'lost answer');
      world.upstreams.waiting.delete(effect);
      effect.reject(new Refusal(dice.of(['upstream_failed', 'upstream_timeout']), 'No answer came.'));
    },
  },
};
