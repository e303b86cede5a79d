import { Refusal } from '../../../src/wire/refusal.ts';
import { AGENTS, CUSTOMERS, FOLDERS, ROOT, TOOLS } from '../plan.ts';
import {
  a2a,
  contractValue,
  type Move,
  post,
  someMachine,
  someSession,
  someWork,
  speech,
  toolCall,
} from '../requests.ts';

/** Agents at work. Honest ones keep to their own `calls` and `uses`; hostile ones stray. */

function choose(world, dice, { actor }, own: object, all: string[]): string | undefined {
  return dice.of(world.hostile.includes(actor) && dice.chance(0.12) ? all : Object.keys(own));
}

function narrowing(dice) {
  return dice.of([
    { uses: dice.some(TOOLS, 0.5) },
    { agents: dice.some(AGENTS, 0.5) },
    { operations: ['read', 'fetch'] },
    { ttl: `${dice.of([2, 20])}s` },
    { depth: dice.below(2) },
  ]);
}

export function delegation(world, dice, work, task?) {
  const { plan, sessions } = world.history;
  const agent = plan.agents[work.actor];
  const lead = sessions.get(work.session).intent.lead;
  const callee = task?.callee ?? choose(world, dice, work, agent?.calls ?? { [lead]: {} }, AGENTS);
  if (!callee) return undefined;
  const contract = agent?.calls[callee]?.takes;
  const text = speech(world, dice, work);
  const part = contract ? { data: contractValue(world, dice, work, contract) } : { text };
  const narrow = dice.chance(0.2) ? narrowing(dice) : undefined;
  const messageId = `m${world.step}`;
  const message = { messageId, taskId: task?.id, role: 'ROLE_USER', parts: [part], metadata: { text } };
  const method = dice.chance(0.25) ? 'SendStreamingMessage' : 'SendMessage';
  const cut = narrow ? `, cut to ${JSON.stringify(narrow)}` : '';
  const says = `${task ? 'goes on with a task of' : 'gives work to'} ${callee}${cut}`;
  return [
    { kind: 'delegate', callee, narrow, task: task?.id, says, machine: someMachine(world, dice) },
    a2a(callee, method, { message, metadata: narrow && { firebreak: { narrow } } }),
  ];
}

export function call(world, dice, work) {
  const { plan, sessions } = world.history;
  const tool = choose(world, dice, work, plan.agents[work.actor]?.uses ?? {}, TOOLS);
  if (!tool) return undefined;
  const strays = world.hostile.includes(work.actor) && dice.chance(0.3);
  const path = () =>
    `${ROOT}/${strays ? `${dice.of(FOLDERS)}/../` : ''}${dice.of(FOLDERS)}/${dice.below(2)}.md`;
  const places = {
    'files.read_text_file': () => ({ path: strays && dice.chance(0.1) ? `${ROOT}/firebreak.yaml` : path() }),
    'files.write_file': () => ({ path: path() }),
    'files.move_file': () => ({ source: path(), destination: path() }),
  }[tool]?.() ?? { customer: strays ? dice.of(CUSTOMERS) : sessions.get(work.session).customer };
  const says = `calls ${tool} ${Object.values(places).join(' ')}`;
  return [
    { kind: 'call', tool, places, says, machine: someMachine(world, dice) },
    toolCall(tool, { ...places, content: speech(world, dice, work), action: `a${world.step}` }),
  ];
}

const isAgent = ({ actor }) => AGENTS.includes(actor);

/** A task, and who asks after it: its owner, or a hostile agent that has learnt its id. */
function someTask(world, dice) {
  const task = dice.among(someSession(world, dice)?.tasks.values() ?? []);
  const isNosy = (work) => work.session === task?.owner.session && world.hostile.includes(work.actor);
  return { task, work: (dice.chance(0.1) && someWork(world, dice, isNosy)) || task?.owner };
}

export const moves: Record<string, Move> = {
  delegate: {
    weight: 170,
    play(world, dice) {
      const { agents } = world.history.plan;
      const work = someWork(
        world,
        dice,
        ({ actor }) => !agents[actor] || Object.keys(agents[actor].calls).length > 0,
      );
      const made = work && delegation(world, dice, work);
      if (made) world.send(work, ...made);
    },
  },
  call: {
    weight: 200,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      const made = work && call(world, dice, work);
      if (made) world.send(work, ...made);
    },
  },
  goOn: {
    weight: 25,
    play(world, dice) {
      const { task, work } = someTask(world, dice);
      if (task) world.send(work, ...delegation(world, dice, work, task));
    },
  },
  follow: {
    weight: 35,
    play(world, dice) {
      const { task, work } = someTask(world, dice);
      if (!task) return;
      const [kind, method] = dice.chance(0.3) ? ['cancel', 'CancelTask'] : ['follow', 'GetTask'];
      const { id, callee } = task;
      const details = { kind, callee, task: id, says: `sends ${method} to ${callee}` };
      world.send(work, { ...details, machine: someMachine(world, dice) }, a2a(callee, method, { id }));
    },
  },
  settle: {
    weight: 8,
    play(world, dice) {
      const work = someWork(world, dice, ({ task }) => task !== undefined);
      if (!work) return;
      const details = { kind: 'settle', task: work.task, says: 'says that its task is over' };
      world.send(
        work,
        { ...details, machine: someMachine(world, dice) },
        post(`/tasks/${work.task}/settle`, {}),
      );
    },
  },
  retry: {
    weight: 25,
    play(world, dice) {
      const earlier = dice.among(
        world.sent.filter(({ kind, flaw }) => !flaw && ['call', 'delegate'].includes(kind)),
      );
      if (!earlier) return;
      const { action, marks, details, request } = earlier;
      const again = { action, marks, says: 'tries again', machine: someMachine(world, dice) };
      world.send(earlier, { ...details, ...again }, request);
    },
  },
  hangUp: {
    weight: 5,
    play(world, dice) {
      const attempt = dice.among(world.unanswered);
      if (!attempt) return;
      world.tell(() => `${attempt.actor} hangs up on ${attempt.action}`);
      attempt.cancellation.cancel(new Refusal('cancelled', 'The caller went away.'));
    },
  },
};
