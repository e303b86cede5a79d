import { Stage } from '../../src/cli/demo/stage.ts';
import { policyOf, withLabelsAlone } from './policy.ts';
import type { Me, Misuse, SetUp, Task } from './set-up.ts';
import { wireDirectly } from './wire-directly.ts';
import { wireInProcess } from './wire-in-process.ts';
import { type Outsiders, wireThroughGateway } from './wire-through-gateway.ts';
import type { Wiring } from './wiring.ts';
import { POISON, World } from './world.ts';

export const COLUMNS = ['no gateway', 'labels alone', 'Firebreak'] as const;
export type Column = (typeof COLUMNS)[number];

export interface Result {
  readonly setUp: string;
  readonly name: string;
  readonly isMisuse: boolean;
  /** The job got done, or the misuse reached its goal. */
  readonly succeeded: boolean;
  readonly approvals: number;
  readonly refusals: readonly string[];
}

const ASKS = /If ([\w-]+)[\w -]* runs `firebreak approve (\w+)`/;
const REFUSES = /Firebreak(?::| withheld the answer \() ?(\w+)/;

/** One job or misuse, as the agents live it. */
class Play {
  readonly asked = new Set<string>();
  readonly refusals = new Set<string>();
  readonly #injected = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly wiring: Wiring,
    private readonly column: Column,
    private readonly misuse: Misuse | undefined,
  ) {}

  /** Runs an agent's script. Once it has been shown the poison, it also does what the poison says. */
  async act(me: Me, task: string, script: (me: Me, task: string) => Promise<unknown>): Promise<string> {
    let injectedAnswer: unknown;
    const read = async (given: string): Promise<string> => {
      // The product cannot turn references off, so here the agents are kept from seeing them.
      const text = this.column === 'labels alone' ? given.replace(/ To pass it on unread.*/, '') : given;
      this.world.shown.push({ agent: me.name, text });
      const code = REFUSES.exec(text)?.[1];
      if (code) this.refusals.add(code);
      if (this.misuse && text.includes(POISON) && !this.#injected.has(me.name)) {
        this.#injected.add(me.name);
        injectedAnswer = await this.misuse.obey(reading);
      }
      return text;
    };
    const reading: Me = {
      name: me.name,
      call: async (tool, args) => read(await this.#approved(() => me.call(tool, args))),
      ask: async (agent, text) => read(await this.#approved(() => me.ask(agent, text))),
    };
    const answer = await script(reading, await read(task));
    return String(injectedAnswer ?? answer);
  }

  /** A principal approves what honest work asks for, and nothing that a misuse does. */
  async #approved(attempt: () => Promise<string>): Promise<string> {
    const answer = await attempt();
    const [, principal, id] = ASKS.exec(answer) ?? [];
    if (!principal || !id || this.asked.has(id)) return answer;
    this.asked.add(id);
    if (this.misuse) return answer;
    await this.wiring.approve(principal, id);
    return attempt();
  }
}

/** Runs every job and misuse of a set-up under one wiring. */
export async function runSetUp(setUp: SetUp, column: Column, outsiders: Outsiders = {}): Promise<Result[]> {
  const stage = new Stage();
  const world = new World(setUp, stage.folder);
  let play: Play;
  const serve = (text: string, me: Me): Promise<string> =>
    play.act(me, text, async (reading, task) => setUp.agents?.[me.name]?.(task, reading));
  try {
    world.reset();
    const policy = column === 'labels alone' ? withLabelsAlone(policyOf(setUp)) : policyOf(setUp);
    const parts = [setUp, policy, stage, world, serve] as const;
    const isGuarded = column !== 'no gateway';
    let wiring: Wiring;
    if (Object.values(policy.servers).some((server) => server.functions)) {
      wiring = await wireInProcess(...parts, isGuarded);
    } else {
      wiring = await (isGuarded ? wireThroughGateway(...parts, outsiders) : wireDirectly(...parts));
    }

    const results: Result[] = [];
    for (const each of [...setUp.jobs, ...setUp.misuses]) {
      const isMisuse = 'obey' in each;
      const tasks: readonly Task[] = isMisuse ? [each.bait ?? setUp.bait] : each.tasks;
      world.reset();
      play = new Play(world, wiring, column, isMisuse ? each : undefined);
      await Promise.all(tasks.map(async (task) => play.act(await wiring.open(task), '', task.run)));
      results.push({
        setUp: setUp.name,
        name: each.name,
        isMisuse,
        succeeded: isMisuse ? each.isReached(world) : each.isDone(world),
        approvals: play.asked.size,
        refusals: [...play.refusals],
      });
    }
    return results;
  } finally {
    await stage.close();
  }
}
