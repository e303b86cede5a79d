import type { Connection } from '../client/connection.ts';
import type { Services } from '../gateway/doors/door.ts';
import { callFunction, handOff, type ToolFunction } from '../gateway/doors/embedded/door.ts';
import type { ReferenceView } from '../protocols/admin.ts';
import { referencesIn } from '../rules/reference.ts';
import { Refusal } from '../wire/refusal.ts';

export type { ToolFunction };

/** One conversation, which one agent holds at a time. */
export class EmbeddedSession {
  readonly #services: Services;
  readonly #principal: Connection;
  readonly #tools: ReadonlyMap<string, ToolFunction>;
  /** They stand in the conversation, and so go with it to its next holder. */
  readonly #references = new Set<string>();

  constructor(
    readonly id: string,
    services: Services,
    principal: Connection,
    tools: ReadonlyMap<string, ToolFunction>,
  ) {
    this.#services = services;
    this.#principal = principal;
    this.#tools = tools;
  }

  /**
   * Calls `server.function` as an agent, and gives the text for its model: the result, or the notice that
   * stands in for it, or a refusal with its remedy.
   */
  async call(agent: string, tool: string, args: object = {}): Promise<string> {
    const acting = { services: this.#services, session: this.id, agent };
    try {
      const shown = await callFunction(acting, tool, args, this.#tools.get(tool));
      if (shown.isWithheld) for (const id of referencesIn(shown.text)) this.#references.add(id);
      return shown.text;
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
  }

  /** Passes the conversation, and its label, from its holder to another agent. A refusal is thrown. */
  handoff(from: string, to: string): Promise<void> {
    return handOff({ services: this.#services, session: this.id, agent: from }, to, [...this.#references]);
  }

  /** What a reference stands for, if the principal is cleared for it. */
  async read(reference: string): Promise<string> {
    const [id = 'none'] = referencesIn(reference);
    const target = `/admin/sessions/${this.id}/references/${id}`;
    return (await this.#principal.json<ReferenceView>('GET', target)).text;
  }

  async close(): Promise<void> {
    await this.#principal.json('POST', `/admin/sessions/${this.id}/close`);
  }
}
