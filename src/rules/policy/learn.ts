import { isObject, type Json, type JsonObject, mapValues } from '../../wire/json.ts';
import type { Caps } from './policy.ts';

/** What some sessions did. Only what was allowed counts, so a draft can only be narrower than its policy. */
export class Usage {
  /** Each as `agents.lead.calls writer`. */
  readonly #used = new Set<string>();
  readonly #caps = new Map<string, Caps>();

  opened(principal: string, intent: string): void {
    this.#used.add(`principals.${principal}.opens ${intent}`);
  }

  called(intent: string, caller: string, callee: string): void {
    this.#used.add(`agents.${caller}.calls ${callee}`).add(`intents.${intent}.agents ${callee}`);
  }

  used(intent: string, agent: string, tool: string): void {
    this.#used.add(`agents.${agent}.uses ${tool}`).add(`intents.${intent}.uses ${tool}`);
  }

  spent(intent: string, caps: Caps): void {
    const most = this.#caps.get(intent) ?? caps;
    this.#caps.set(
      intent,
      mapValues(caps, (value, name) => Math.max(value, most[name as keyof Caps])) as Caps,
    );
  }

  /** Cuts every list of rights down to what was used. Labels, constraints and contracts stay as they are. */
  narrow(written: JsonObject, capsOf: (intent: string) => Caps): { policy: JsonObject; unused: string[] } {
    const unused: string[] = [];
    const cut = (part: string, lists: readonly string[]): JsonObject =>
      mapValues(objectOf(written[part]), (entry, name) => {
        const narrowed = { ...objectOf(entry) };
        for (const list of lists.filter((each) => narrowed[each] !== undefined)) {
          narrowed[list] = this.#cutList(`${part}.${name}.${list}`, narrowed[list], unused);
        }
        return narrowed;
      });
    const policy = {
      ...written,
      principals: cut('principals', ['opens']),
      agents: cut('agents', ['calls', 'uses']),
    };
    const intents = mapValues(cut('intents', ['agents', 'uses']), (intent, name) =>
      this.#withCaps(objectOf(intent), name, capsOf(name)),
    );
    return { policy: { ...policy, intents }, unused };
  }

  #cutList(place: string, list: Json | undefined, unused: string[]): Json[] {
    const items = [list ?? []]
      .flat()
      .flatMap((item): [string, Json | undefined][] =>
        isObject(item) ? Object.entries(item) : [[String(item), undefined]],
      );
    return items.flatMap(([name, settings]) => {
      const wanted = `${place} ${name.replace(/\*$/, '')}`;
      const fits = (each: string): boolean =>
        name.endsWith('.*') ? each.startsWith(wanted) : each === wanted;
      const names = [...this.#used].filter(fits).map((each) => each.slice(place.length + 1));
      if (names.length === 0) unused.push(`${place}: ${name}`);
      return names.map((each) => (settings === undefined ? each : { [each]: settings }));
    });
  }

  #withCaps(intent: JsonObject, name: string, allowed: Caps): JsonObject {
    const spent = this.#caps.get(name);
    const isUsed = (target: string): boolean =>
      ['uses', 'agents'].some((list) => this.#used.has(`intents.${name}.${list} ${target}`));
    const requires = Object.entries(objectOf(intent.requires)).filter(([target]) => isUsed(target));
    // A principal may have extended a session, and a draft must not make that the rule.
    const caps = spent && mapValues(spent, (value, cap) => Math.min(value, allowed[cap as keyof Caps]));
    return {
      ...intent,
      requires: requires.length > 0 ? Object.fromEntries(requires) : undefined,
      caps: { ...objectOf(intent.caps), ...caps },
    };
  }
}

function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}
