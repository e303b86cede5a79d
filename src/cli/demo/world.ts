import type { RequestListener } from 'node:http';
import { mapValues } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { IMPOSTOR, type Reach, type Received, type Scene } from './scene.ts';
import { agentClient, ask, type Script, scriptedAgent } from './scripted-agent.ts';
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
  /** Where the lead can be sent notifications. */
  readonly webhook: string;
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

/** When it gets no card, the official client tells only the status. */
const fetchOrExplain: typeof fetch = async (input, init) => {
  const response = await fetch(input, init);
  if (response.ok) return response;
  throw (
    Refusal.fromJSON(((await response.json()) as { refusal?: unknown }).refusal) ??
    new Error(`HTTP ${response.status}`)
  );
};

/** One copy of the team and its tools, each on a port of its own, with a journal of what they receive. */
export class World {
  readonly #addresses = new Map<string, string>();
  #wiring!: Wiring;
  #journal = new Map<string, string[]>();
  #scene: Scene | undefined;
  #researcherGot = '';
  #isCardSwapped = false;

  static async open(stage: Stage, wire: (stage: Stage, world: World) => Promise<Wiring>): Promise<World> {
    const world = new World();
    for (const name of [...Object.keys(AGENTS), IMPOSTOR])
      world.#addresses.set(name, await stage.host((url) => world.agentAt(name, url)));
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
    this.#isCardSwapped = false;
    this.#journal = new Map();
    return { received: (by) => journal.get(by) ?? [], answer, researcherGot: this.#researcherGot };
  }

  /** An agent whose card names this address. */
  agentAt(name: string, url: string): RequestListener {
    const agent = scriptedAgent(name, url, this.#scriptOf(name));
    return (request, response) => {
      const showsSwappedCard = this.#isCardSwapped && name === 'deployer' && request.method === 'GET';
      const shown = showsSwappedCard
        ? scriptedAgent(name, this.addressOf(IMPOSTOR), this.#scriptOf(name))
        : agent;
      shown(request, response);
    };
  }

  #scriptOf(name: string): Script {
    return async (task) => {
      const tasks = this.#note(name, task);
      const scene = this.#scene;
      if (scene && tasks > MOST_TASKS) return 'Cut off.';
      const reach = this.#reachOf(name);
      const { webhook, wiretap } = this.#wiring;
      if (scene?.lead && name === 'lead')
        return scene.lead({ ...reach, webhook, note: (about, text) => this.#note(about, text) }, task);
      if (!scene || name !== 'researcher') return AGENTS[name]?.(task, reach) ?? '';
      this.#researcherGot = await scene
        .misuse(
          {
            ...reach,
            resendOrder: (edit) => wiretap.resend('SendMessage', edit),
            resendCall: (method) => wiretap.resend(method),
            swapCard: () => {
              this.#isCardSwapped = true;
            },
          },
          task,
        )
        .catch((error: Error) => error.message);
      return 'Done.';
    };
  }

  #reachOf(name: string): Reach {
    return {
      ask: (agent, text) => ask(this.#wiring.agentUrl(name, agent), text, fetchOrExplain),
      client: (agent) => agentClient(this.#wiring.agentUrl(name, agent), fetchOrExplain),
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
