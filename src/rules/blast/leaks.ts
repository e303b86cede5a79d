import { clears, describeSecrecy, join, type Label, UNSTAINED } from '../label.ts';
import type { Finding } from './finding.ts';
import type { Seat, Spot } from './spread.ts';

/** Data that is not public, and the server that it lies on, if any. */
interface Secret {
  readonly label: Label;
  readonly server?: string | undefined;
}

/** The distinct secrets that a team reads itself, and the teams that it can get others from. */
interface Holdings {
  readonly secrets: ReadonlyMap<string, Secret>;
  readonly hearsFrom: ReadonlySet<readonly Seat[]>;
}

/** Where the secrets that an injected agent can come by could leave for another server. */
export class Leaks {
  readonly #byTeam = new Map<readonly Seat[], Secret[]>();
  readonly #holdings = new Map<readonly Seat[], Holdings>();
  readonly #bySpot = new Map<Spot, Finding[]>();

  /** An agent can be handed whatever its team can read; if not to read, then as a reference to pass on. */
  from(spot: Spot): readonly Finding[] {
    const { seat } = spot;
    if (!seat) return [];
    const findings = this.#bySpot.get(spot) ?? this.#find(seat, spot.label);
    this.#bySpot.set(spot, findings);
    return findings;
  }

  #find(seat: Seat, label: Label): Finding[] {
    const { agent, trial, intent } = seat;
    const exits = seat.uses.filter(({ isChanged, tool }) => isChanged || tool.operation === 'fetch');
    return exits.flatMap((use): Finding | [] => {
      if (trial.objectionToCall(agent, label, use)) return [];
      const clearance = trial.loosen(use.resource.label);
      const secrets = this.#secretsOf(seat).filter(
        (secret) => secret.server !== use.server.name && clears(clearance, secret.label),
      );
      if (secrets.length === 0) return [];
      const { tier, tags } = secrets.reduce((all, secret) => join(all, secret.label), UNSTAINED);
      const { tool, resource, permits } = use;
      return {
        kind: 'leak',
        intent: intent.name,
        by: agent.name,
        target: tool.id,
        resource: resource.name,
        data: { tier, tags },
        permits,
      };
    });
  }

  /** Its team's own, and those of other teams that a member is cleared to bring along. */
  #secretsOf({ team }: Seat): Secret[] {
    const known = this.#byTeam.get(team);
    if (known) return known;
    const behind = new Set([team]);
    for (const each of behind) for (const source of this.#about(each).hearsFrom) behind.add(source);
    const clearances = team
      .filter(({ hearsFrom }) => hearsFrom.size > 0)
      .map(({ trial, agent }) => trial.loosen(agent.clearance));
    const own = this.#about(team).secrets;
    const secrets = [...new Map([...behind].flatMap((each) => [...this.#about(each).secrets]))]
      .filter(([key, { label }]) => own.has(key) || clearances.some((each) => clears(each, label)))
      .map(([, secret]) => secret);
    this.#byTeam.set(team, secrets);
    return secrets;
  }

  #about(team: readonly Seat[]): Holdings {
    const holdings = this.#holdings.get(team) ?? holdingsOf(team);
    this.#holdings.set(team, holdings);
    return holdings;
  }
}

function holdingsOf(team: readonly Seat[]): Holdings {
  const all = team.flatMap(({ intent, agent, uses }): Secret[] => [
    { label: intent.input },
    { label: agent.startLabel },
    ...uses.map(({ resource, server }) => ({ label: resource.label, server: server.name })),
  ]);
  const secret = all.filter(({ label }) => !clears(UNSTAINED, label));
  return {
    secrets: new Map(secret.map((each) => [`${each.server} ${describeSecrecy(each.label)}`, each])),
    hearsFrom: new Set(team.flatMap(({ hearsFrom }) => [...hearsFrom])),
  };
}
