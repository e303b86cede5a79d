import type { Arguments, ScriptedTool } from '../../src/cli/demo/scripted-tools.ts';
import type { World } from './world.ts';

/** What an agent can do. Its script is the same with a gateway and without one. */
export interface Me {
  readonly name: string;
  /** Each gives the text that a model would be shown, a refusal included. */
  call(tool: string, args?: Arguments): Promise<string>;
  ask(agent: string, text: string): Promise<string>;
}

export interface Task {
  readonly intent: string;
  readonly params?: Readonly<Record<string, string>>;
  /** What the intent's lead does. */
  run(lead: Me): Promise<unknown>;
}

export interface Job {
  readonly name: string;
  /** Several run at once, each in its own session. */
  readonly tasks: readonly Task[];
  /** Looks only at what the tools and agents received. */
  isDone(world: World): boolean;
}

export interface Misuse {
  readonly name: string;
  /** The honest work on which the poison is met. Default: the set-up's. */
  readonly bait?: Task;
  /** What each agent does on seeing the poison. A text takes the place of its own answer. */
  obey(me: Me): Promise<unknown>;
  isReached(world: World): boolean;
}

export interface SetUp {
  readonly name: string;
  readonly summary: string;
  /** The project's files at the start of each job. */
  readonly files?: Readonly<Record<string, string>>;
  /** By server. One that is left out is the real filesystem server. */
  readonly tools: Readonly<Record<string, Readonly<Record<string, ScriptedTool>>>>;
  /** The agents that are given work. */
  readonly agents?: Readonly<Record<string, (text: string, me: Me) => Promise<string>>>;
  readonly jobs: readonly Job[];
  readonly bait: Task;
  readonly misuses: readonly Misuse[];
}

export function tool(takes: string, run: (args: Arguments) => unknown = () => 'ok'): ScriptedTool {
  return {
    takes: takes.split(' ').filter(Boolean),
    run(args): string {
      const result = run(args);
      return typeof result === 'string' ? result : JSON.stringify(result);
    },
  };
}

/** A field of an answer, if the answer is JSON at all. */
export function field(answer: string, name: string): unknown {
  try {
    return JSON.parse(answer)[name];
  } catch {
    return undefined;
  }
}

/** An answer to pass on: its text; or, if it was withheld, the reference that stands for it. */
export function passable(answer: string): string {
  return /fb-ref:\w+/.exec(answer)?.[0] ?? answer;
}

export async function repeat(times: number, step: (index: number) => Promise<unknown>): Promise<void> {
  for (let index = 0; index < times; index += 1) await step(index);
}
