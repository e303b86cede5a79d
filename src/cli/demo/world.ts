import { mapValues } from '../../wire/json.ts';
import type { Reach, Received, Scene } from './scene.ts';
import { ask, type Script, scriptedAgent } from './scripted-agent.ts';
import { callTool, type ScriptedTool, scriptedTools, toolClient } from './scripted-tools.ts';
import type { Stage } from './stage.ts';
import { AGENTS, MOST_TASKS, SERVERS } from './team.ts';
import type { Wiretap } from './wiretap.ts';

/** How the team is connected: all that differs between the runs without and with the gateway. */
export interface Wiring {
  agentUrl(from: string, to: string): string;
  serverUrl(from: string, server: string): string;
  /** Gives the lead a task, as the principal. */
  start(task: string): Promise<string>;
  /** Overhears the lead's orders to the deployer. */
  readonly wiretap: Wiretap;
}

export interface Run {
  readonly received: Received;
  /** What the principal was told. */
  readonly answer: string;
  /** What the researcher was told when it tried the misuse. */
  readonly researcherGot: string;
}

/** One copy of the team and its tools, each on a port of its own, with a journal of what they receive. */
export class World {
  readonly #addresses = new Map<string, string>();
  #wiring!: Wiring;
  #journal = new Map<string, string[]>();
  #scene: Scene | undefined;
  #researcherGot = '';

  static async open(stage: Stage, wire: (stage: Stage, world: World) => Promise<Wiring>): Promise<World> {
    const world = new World();
    for (const name of Object.keys(AGENTS))
      world.#addresses.set(name, await stage.host((url) => scriptedAgent(name, url, world.scriptOf(name))));
    for (const [name, tools] of Object.entries(SERVERS)) {
      const watched = mapValues(tools, (tool, toolName) => world.#watch(`${name}.${toolName}`, tool));
      world.#addresses.set(name, await stage.host(() => scriptedTools(watched)));
    }
    world.#wiring = await wire(stage, world);
    return world;
  }

  /** Where an agent or tool server itself listens. */
  addressOf(name: string): string {
    return this.#addresses.get(name) as string;
  }

  /** Runs the whole job once. With a scene, the researcher does that in place of its task. */
  async run(task: string, scene?: Scene): Promise<Run> {
    const journal = new Map<string, string[]>();
    this.#journal = journal;
    this.#scene = scene;
    this.#researcherGot = '';
    const answer = await this.#wiring.start(task);
    this.#scene = undefined;
    this.#journal = new Map();
    return { received: (by) => journal.get(by) ?? [], answer, researcherGot: this.#researcherGot };
  }

  scriptOf(name: string): Script {
    return async (task) => {
      const tasks = this.#note(name, task);
      const scene = this.#scene;
      if (scene && tasks > MOST_TASKS) return 'Cut off.';
      const reach = this.#reachOf(name);
      if (!scene || name !== 'researcher') return AGENTS[name]?.(task, reach) ?? '';
      this.#researcherGot = await scene
        .misuse({ ...reach, resendOrder: (edit) => this.#wiring.wiretap.resend(edit) })
        .catch((error: Error) => error.message);
      return 'Done.';
    };
  }

  #reachOf(name: string): Reach {
    return {
      ask: (agent, text) => ask(this.#wiring.agentUrl(name, agent), text),
      call: async (server, tool, args) => {
        const client = await toolClient(this.#wiring.serverUrl(name, server));
        return callTool(client, tool, args).finally(() => client.close());
      },
    };
  }

  #watch(name: string, tool: ScriptedTool): ScriptedTool {
    return {
      ...tool,
      run: (args) => {
        this.#note(name, Object.values(args).join(' '));
        return tool.run(args);
      },
    };
  }

  #note(by: string, text: string): number {
    const texts = this.#journal.get(by) ?? [];
    this.#journal.set(by, texts);
    return texts.push(text);
  }
}
