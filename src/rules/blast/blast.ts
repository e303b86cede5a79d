import type { Agent, Caps, Policy } from '../policy/policy.ts';
import { type Finding, type Hop, keyOf } from './finding.ts';
import { Leaks } from './leaks.ts';
import { type Spot, Spread } from './spread.ts';
import { topologyOf } from './team.ts';

export interface IntentView {
  readonly name: string;
  readonly topology: string;
  readonly caps: Caps;
  readonly ttlMs: number;
}

/** The most that one hostile agent could bring about. */
export interface Blast {
  readonly agent: string;
  readonly intents: readonly IntentView[];
  /** The nearest first. */
  readonly findings: readonly Finding[];
  /** A shortest way from the hostile agent to the one that does it. */
  pathTo(finding: Finding): Hop[];
}

/** A blast with its paths written out, as JSON has it. */
export interface BlastReport extends Pick<Blast, 'agent' | 'intents'> {
  readonly findings: readonly (Finding & { readonly path: readonly Hop[] })[];
}

/** Answers for any agent of one policy. All that two agents' answers share is worked out once. */
export class BlastRadius {
  readonly #spread: Spread;
  readonly #leaks = new Leaks();
  readonly #views = new Map<string, IntentView>();
  readonly #spots = new Map<Finding, Spot>();
  readonly #numbered = new Map<Spot, readonly (readonly [number, Finding])[]>();
  readonly #numbers = new Map<string, number>();

  constructor(policy: Policy) {
    this.#spread = new Spread(policy);
    for (const [{ name, caps, ttlMs }, team] of this.#spread.teams) {
      this.#views.set(name, { name, topology: topologyOf(team), caps, ttlMs });
    }
  }

  of(agent: Agent): Blast {
    const cameFrom = new Map<Spot, readonly [Spot, Hop['how']] | undefined>();
    for (const start of this.#spread.startsOf(agent)) cameFrom.set(start, undefined);
    const findings: Finding[] = [];
    const places: number[] = [];
    const intents = new Set<string>();
    for (const spot of cameFrom.keys()) {
      if (spot.seat) intents.add(spot.seat.intent.name);
      for (const [number, finding] of this.#findingsAt(spot)) {
        const place = places[number];
        if (place === undefined) places[number] = findings.push(finding) - 1;
        else if (hindrance(finding) < hindrance(findings[place] as Finding)) findings[place] = finding;
      }
      for (const [next, how] of spot.outlook().next) if (!cameFrom.has(next)) cameFrom.set(next, [spot, how]);
    }
    const pathTo = (spot: Spot): Hop[] => {
      const [before, how] = cameFrom.get(spot) ?? [];
      return before && how ? [...pathTo(before), { from: before.name, to: spot.name, how }] : [];
    };
    return {
      agent: agent.name,
      intents: [...intents].map((name) => this.#views.get(name) as IntentView),
      findings,
      pathTo: (finding) => pathTo(this.#spots.get(finding) as Spot),
    };
  }

  /** Findings that say the same get the same number, which is quicker to look up than their key. */
  #findingsAt(spot: Spot): readonly (readonly [number, Finding])[] {
    const known = this.#numbered.get(spot);
    if (known) return known;
    const numbered = [...spot.outlook().findings, ...this.#leaks.from(spot)].map((finding) => {
      const key = keyOf(finding);
      if (!this.#numbers.has(key)) this.#numbers.set(key, this.#numbers.size);
      this.#spots.set(finding, spot);
      return [this.#numbers.get(key) as number, finding] as const;
    });
    this.#numbered.set(spot, numbered);
    return numbered;
  }
}

/** Of several ways to one deed, the freest is told. */
function hindrance({ through }: Finding): number {
  return [undefined, 'reference', 'contract', 'approval'].indexOf(through?.way);
}

export function reportOf({ agent, intents, findings, pathTo }: Blast): BlastReport {
  return { agent, intents, findings: findings.map((finding) => ({ ...finding, path: pathTo(finding) })) };
}
