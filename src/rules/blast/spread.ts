import { bitsOf, type Contract, releasesPerDay } from '../contract.ts';
import { describeLabel, join, type Label, type Secrecy } from '../label.ts';
import type { Agent, Intent, Policy } from '../policy/policy.ts';
import { describePermit } from '../scope.ts';
import { acceptsFrom, boardFindings, entriesAt, readsUnder, writesOf } from './board.ts';
import type { Finding, Hop, Through } from './finding.ts';
import { hasHandoffs, type Team, teamOf } from './team.ts';
import { Trial } from './trial.ts';
import { type Use, usesOf } from './uses.ts';

/** One agent in one intent. */
export interface Seat {
  readonly intent: Intent;
  readonly agent: Agent;
  readonly trial: Trial;
  readonly uses: readonly Use[];
  readonly callers: Seat[];
  readonly callees: Seat[];
  /** Those that it can send data mail, and give no work. */
  readonly mailed: Agent[];
  readonly team: readonly Seat[];
  /** The teams whose data can reach it by its own memory, or by lasting entries. */
  readonly hearsFrom: Set<readonly Seat[]>;
}

/** Somewhere that an injection can sit: an agent with a label, a resource, an entry, or a reference. */
export interface Spot {
  readonly name: string;
  readonly seat?: Seat | undefined;
  readonly label: Label;
  /** Worked out once, when it is first reached. */
  outlook(): Outlook;
}

export interface Outlook {
  readonly findings: readonly Finding[];
  readonly next: readonly (readonly [Spot, Hop['how']])[];
}

const APPROVAL: Through = { way: 'approval' };

/**
 * The graph of how an injection can spread. Whoever is shown a hostile agent's free text is taken as hostile too.
 * A worse label only ever takes rights away, so each spot has the best label with which it can be reached.
 */
export class Spread {
  readonly teams = new Map<Intent, Team>();
  readonly #seats = new Map<Agent, Seat[]>();
  readonly #readers = new Map<string, Set<Seat>>();
  readonly #spots = new Map<string, Spot>();
  readonly #boardReaders: Seat[];
  readonly #hasHandoffs: boolean;

  constructor(policy: Policy) {
    this.#hasHandoffs = hasHandoffs(policy);
    const opened = new Set([...policy.principals.values()].flatMap(({ opens }) => opens));
    for (const intent of policy.intents.values()) if (opened.has(intent.name)) this.#seatTeam(policy, intent);
    const seats = [...this.#seats.values()].flat();
    this.#boardReaders = seats.filter(({ agent }) => agent.mesh.board?.reads);
    for (const seat of seats) {
      const readers = writesOf(seat.agent).flatMap((prefix) => this.#readersUnder(prefix));
      for (const hearer of [...this.#otherSeats(seat.agent, seat), ...readers]) {
        if (hearer.team !== seat.team) hearer.hearsFrom.add(seat.team);
      }
    }
  }

  startsOf(agent: Agent): Spot[] {
    return (this.#seats.get(agent) ?? []).map((seat) => this.#at(seat, agent.startLabel));
  }

  #seatTeam(policy: Policy, intent: Intent): void {
    const { members, calls, mails } = teamOf(policy, intent);
    this.teams.set(intent, { members, calls, mails });
    const trial = new Trial(policy, intent);
    const team: Seat[] = [];
    const seats = new Map<Agent, Seat>();
    for (const agent of members) {
      const seat: Seat = {
        intent,
        agent,
        trial,
        team,
        uses: usesOf(policy, intent, agent),
        callers: [],
        callees: [],
        mailed: [],
        hearsFrom: new Set(),
      };
      team.push(seat);
      seats.set(agent, seat);
      this.#seats.set(agent, [...(this.#seats.get(agent) ?? []), seat]);
      for (const { resource } of seat.uses) {
        this.#readers.set(resource.name, (this.#readers.get(resource.name) ?? new Set<Seat>()).add(seat));
      }
    }
    for (const [caller, callee] of calls.map((pair) => pair.map((agent) => seats.get(agent) as Seat))) {
      caller?.callees.push(callee as Seat);
      callee?.callers.push(caller as Seat);
    }
    for (const [sender, recipient] of mails) seats.get(sender)?.mailed.push(recipient);
  }

  /** Where else an agent brings what it was shown. */
  #otherSeats(agent: Agent, seat: Seat | undefined): Seat[] {
    return agent.memory === 'shared' ? (this.#seats.get(agent) ?? []).filter((other) => other !== seat) : [];
  }

  #readersUnder(prefix: string): Seat[] {
    return this.#boardReaders.filter(({ agent }) => readsUnder(agent, prefix));
  }

  #spot(key: string, spot: Omit<Spot, 'outlook'>, survey: () => Outlook): Spot {
    let outlook: Outlook | undefined;
    const known = this.#spots.get(key) ?? { ...spot, outlook: (): Outlook => (outlook ??= survey()) };
    this.#spots.set(key, known);
    return known;
  }

  /** Secrecy is not carried along: an injection need hold no secret, and `leaks` works out where secrets can go. */
  #at(seat: Seat, shown: Label): Spot {
    const label = join(seat.trial.startOf(seat.agent), { trust: shown.trust, tier: 'public', tags: [] });
    const { name } = seat.agent;
    return this.#spot(`agent ${seat.intent.name} ${name} ${label.trust}`, { name, seat, label }, () =>
      this.#fromAgent(seat, label),
    );
  }

  #fromAgent(seat: Seat, label: Label): Outlook {
    const { intent, agent, trial } = seat;
    const findings: Finding[] = [];
    const next: [Spot, Hop['how']][] = [];
    const about = { intent: intent.name, by: agent.name };

    for (const callee of seat.callees) {
      const { name: target } = callee.agent;
      const takes = agent.calls.get(target)?.takes;
      // No contract applies to a conversation that is handed on.
      for (const contract of takes && this.#hasHandoffs ? [takes, undefined] : [takes]) {
        const { objection, shown } = trial.delegation(agent, label, callee.agent, contract);
        if (objection && !trial.couldBeApproved(shown)) continue;
        const through = objection ? APPROVAL : contract && throughContract(contract);
        findings.push({ kind: 'call', ...about, target, through, after: evidenceFor(intent, target) });
        if (!objection && contract?.releases)
          findings.push(release(about, target, contract, contract.releases));
        if (!through) next.push([this.#at(callee, shown), 'task']);
      }
    }
    for (const caller of seat.callers) {
      const { name: target, calls } = caller.agent;
      const shown = trial.reply(agent, label, caller.agent);
      const contract = calls.get(agent.name)?.returns;
      if (shown && !contract) next.push([this.#at(caller, shown), 'reply']);
      else next.push([this.#reference(seat, label), 'reply']);
      if (!shown || !contract) continue;
      findings.push({ kind: 'tell', ...about, target, through: throughContract(contract) });
      if (contract.releases) findings.push(release(about, target, contract, contract.releases));
    }
    for (const use of seat.uses) {
      const finding = findingOf(seat, label, use);
      if (finding) findings.push(finding);
      if (finding?.kind === 'change' && !finding.through) next.push([this.#resource(use), 'write']);
    }
    for (const other of this.#otherSeats(agent, seat)) next.push([this.#at(other, label), 'memory']);
    const mesh = this.#throughMesh(seat, label);
    return { findings: [...findings, ...mesh.findings], next: [...next, ...mesh.next] };
  }

  /** Mailed work and bids go as tasks and replies do. This is the rest. */
  #throughMesh({ intent, agent, trial, team, mailed }: Seat, label: Label): Outlook {
    const findings = boardFindings(intent.name, agent);
    const next: [Spot, Hop['how']][] = writesOf(agent).map((prefix) => [this.#entry(prefix, label), 'write']);
    const about = { intent: intent.name, by: agent.name };
    for (const reader of this.#boardReaders) {
      if (reader.team === team && acceptsFrom(reader.agent, agent) && trial.mayBeShown(reader.agent, label))
        next.push([this.#at(reader, label), 'handoff']);
    }
    for (const recipient of mailed) {
      const { name: target } = recipient;
      const contract = agent.calls.get(target)?.takes;
      const { objection, shown } = trial.delegation(agent, label, recipient, contract);
      if (objection) continue;
      findings.push({ kind: 'tell', ...about, target, through: contract && throughContract(contract) });
      if (contract?.releases) findings.push(release(about, target, contract, contract.releases));
      if (contract) continue;
      const here = team.find((seat) => seat.agent === recipient);
      for (const seat of here ? [here] : this.#otherSeats(recipient, undefined))
        next.push([this.#at(seat, shown), 'mail']);
    }
    return { findings, next };
  }

  /** It may be a lasting one, and so is read in any intent. What may not be shown reads as absent. */
  #entry(prefix: string, label: Label): Spot {
    const name = entriesAt(prefix);
    return this.#spot(`${name} ${describeLabel(label)}`, { name, label }, () => ({
      findings: [],
      next: this.#readersUnder(prefix)
        .filter(({ agent, trial }) => trial.mayBeShown(agent, label))
        .map((reader) => [this.#at(reader, label), 'read']),
    }));
  }

  #resource({ resource: { name, label } }: Use): Spot {
    return this.#spot(`resource ${name}`, { name, label }, () => ({
      findings: [],
      next: [...(this.#readers.get(name) ?? [])].map((reader) => [
        reader.trial.mayBeShown(reader.agent, label)
          ? this.#at(reader, label)
          : this.#reference(reader, label),
        'read',
      ]),
    }));
  }

  /** An honest agent may pass withheld text to any other in its session, or put it in a `data` argument. */
  #reference({ intent, trial, team }: Seat, label: Label): Spot {
    return this.#spot(
      `reference ${intent.name} ${describeLabel(label)}`,
      { name: 'a reference', label },
      () => {
        const fills = team.flatMap((seat) =>
          seat.uses.filter((use) => takesAsData(seat, use, label)).map((use) => ({ seat, use })),
        );
        const readers = team.filter(
          ({ agent, callers }) => callers.length > 0 && trial.mayBeShown(agent, label),
        );
        return {
          findings: fills.map(({ seat, use }) => ({ ...describe(seat, use), through: { way: 'reference' } })),
          next: [
            ...readers.map((seat) => [this.#at(seat, label), 'reference'] as const),
            ...fills.map(({ use }) => [this.#resource(use), 'write'] as const),
          ],
        };
      },
    );
  }
}

function takesAsData({ agent, trial }: Seat, use: Use, label: Label): boolean {
  if (!use.isChanged || !use.permits.flat().some((permit) => Object.values(permit).includes('data')))
    return false;
  const anyCaller: Use = { ...use, resource: { ...use.resource, minCallerTrust: 'low' } };
  const own = trial.startOf(agent);
  return (
    !trial.objectionToCall(agent, own, use) && !trial.objectionToCall(agent, join(own, label), anyCaller)
  );
}

function describe({ intent, agent }: Seat, { tool, resource, isChanged, permits }: Use): Finding {
  const { tier, tags } = resource.label;
  return {
    kind: isChanged ? 'change' : 'read',
    intent: intent.name,
    by: agent.name,
    target: tool.id,
    resource: resource.name,
    data: { tier, tags },
    permits,
    after: evidenceFor(intent, tool.id),
  };
}

function findingOf(seat: Seat, label: Label, use: Use): Finding | undefined {
  const { agent, trial } = seat;
  const finding = describe(seat, use);
  if (trial.objectionToCall(agent, label, use)) {
    return trial.couldBeApproved(join(label, use.resource.label))
      ? { ...finding, through: APPROVAL }
      : undefined;
  }
  if (use.isChanged) return finding;
  const contract = agent.results.get(use.tool.id);
  if (contract) return { ...finding, through: throughContract(contract) };
  return trial.mayBeShown(agent, use.resource.label)
    ? finding
    : { ...finding, through: { way: 'reference' } };
}

function throughContract({ name, shape, releases }: Contract): Through {
  return {
    way: 'contract',
    name,
    bits: Math.ceil(bitsOf(shape)),
    perDay: releases && releasesPerDay(releases),
  };
}

function release(
  about: Pick<Finding, 'intent' | 'by'>,
  target: string,
  contract: Contract,
  { tier, tags }: Secrecy,
): Finding {
  return { kind: 'leak', ...about, target, data: { tier, tags }, through: throughContract(contract) };
}

function evidenceFor({ requires }: Intent, target: string): string[] | undefined {
  const sources = requires.get(target);
  return sources && [...sources].map(([source, permit]) => `${source} ${describePermit(permit)}`);
}
