import { clears, describeSecrecy, join, type Label, UNSTAINED } from '../label.ts';
import type { Finding } from './finding.ts';
import type { Seat, Spot } from './spread.ts';

/** Data that is not public, and the server that it lies on, if any. */
interface Secret {
  readonly label: Label;
  readonly server?: string | undefined;
}

/** Where the secrets that an injected agent can come by could leave for another server. */
export class Leaks {
  readonly #byTeam = new Map<readonly Seat[], Secret[]>();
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

  #secretsOf({ team, intent }: Seat): Secret[] {
    const known = this.#byTeam.get(team);
    if (known) return known;
    const all: Secret[] = team.flatMap(({ agent, uses }) => [
      { label: agent.startLabel },
      ...uses.map(({ resource, server }) => ({ label: resource.label, server: server.name })),
    ]);
    const secret = [{ label: intent.input }, ...all].filter(({ label }) => !clears(UNSTAINED, label));
    const distinct = new Map(
      secret.map((each: Secret) => [`${each.server} ${describeSecrecy(each.label)}`, each]),
    );
    this.#byTeam.set(team, [...distinct.values()]);
    return [...distinct.values()];
  }
}
