import type { Refusal } from '../../wire/refusal.ts';
import { personNeeded } from '../approvals/appeal.ts';
import { mayApprove } from '../approvals/approval.ts';
import type { Contract } from '../contract.ts';
import { join, type Label, type Secrecy } from '../label.ts';
import type { Member } from '../parties.ts';
import type { Agent, Intent, Policy } from '../policy/policy.ts';
import { secretsFlowUp } from '../seven/clearance.ts';
import { readingStains } from '../seven/labels.ts';
import { toolsMoveData } from '../seven/tool-data.ts';
import { trustFlowsDown } from '../seven/trust.ts';
import { mayBeShown, show } from '../showing.ts';
import type { Calling, Delegating, Situation } from '../situation.ts';
import type { Session, State } from '../state.ts';
import { openParams, type Use } from './uses.ts';

const NO_STATE: State = { get: () => undefined };

/** Puts imagined actions before rules 3 to 6, the very functions that `decide` calls. */
export class Trial {
  readonly #session: Session;
  readonly #members = new Map<Agent, Member>();

  constructor(
    private readonly policy: Policy,
    private readonly intent: Intent,
  ) {
    this.#session = { intent: intent.name, params: openParams(intent) } as Session;
  }

  /** An agent at its best: it has read nothing but what the intent hands it. */
  startOf(agent: Agent): Label {
    return agent.name === this.intent.lead ? join(agent.startLabel, this.intent.input) : agent.startLabel;
  }

  mayBeShown(agent: Agent, label: Label): boolean {
    return mayBeShown(this.#member(agent), label);
  }

  couldBeApproved(label: Label): boolean {
    return [...this.policy.principals.values()].some((principal) => {
      const { clearance, approves } = principal;
      const loose = approves && { ...approves, secrecy: this.loosen(approves.secrecy) };
      return mayApprove(
        { ...principal, clearance: this.loosen(clearance), approves: loose },
        this.#session,
        label,
      );
    });
  }

  objectionToCall(
    agent: Agent,
    label: Label,
    { server, tool, resource, isChanged }: Use,
  ): Refusal | undefined {
    const place = [{ ...resource, label: this.loosen(resource.label) }];
    const calling: Partial<Calling> = {
      kind: 'call',
      action: {
        kind: 'call',
        server: server.name,
        tool: tool.name,
        args: {},
        references: [],
        possiblePaths: [],
        bytes: 0,
      },
      policy: this.policy,
      member: { ...this.#member(agent), label },
      server,
      tool,
      references: [],
      read: place,
      changed: isChanged ? place : [],
      sentLabel: label,
      addedLabel: resource.label,
    };
    return objectionTo(calling as Calling);
  }

  /** Also gives the label under which the task would arrive. */
  delegation(
    caller: Agent,
    label: Label,
    callee: Agent,
    takes: Contract | undefined,
  ): { objection: Refusal | undefined; shown: Label } {
    const showing = this.#showing(caller, label, takes, callee);
    const member = { ...this.#member(caller), label };
    const action = { kind: 'delegate', callee: callee.name } as Delegating['action'];
    const delegating: Partial<Delegating> = { kind: 'delegate', action, member, callee, showing };
    return { objection: objectionTo(delegating as Delegating), shown: showing.label };
  }

  /** The label under which a reply would be shown, if it would be. */
  reply(callee: Agent, label: Label, caller: Agent): Label | undefined {
    const showing = this.#showing(callee, label, caller.calls.get(callee.name)?.returns, caller);
    return mayBeShown(showing.reader, showing.label) ? showing.label : undefined;
  }

  /** A parameter could have any value, so a tag with one may turn out to be any other tag of its kind. */
  loosen<T extends Secrecy>(clearance: T): T {
    const { params } = this.#session;
    const tags = clearance.tags.flatMap((tag) => {
      const [kind, value] = tag.split(':');
      if (value === undefined) return tag;
      return value.includes('$')
        ? `${kind}:*`
        : [tag, ...Object.values(params).map((param) => `${kind}:${param}`)];
    });
    return { ...clearance, tags };
  }

  #showing(
    source: Agent,
    label: Label,
    written: Contract | undefined,
    reader: Agent,
  ): ReturnType<typeof show> {
    // A hostile sender makes its data fit, so the shape does not matter.
    const contract: Contract | undefined = written && { ...written, shape: { kind: 'boolean' } };
    const gist = { bytes: 0, references: [], value: true };
    return show(
      NO_STATE,
      { source: source.name, label, gist, references: [], contract },
      this.#member(reader),
      0,
    );
  }

  #member(agent: Agent): Member {
    const { name, startLabel: label, clearance, minInputTrust } = agent;
    const member = this.#members.get(agent) ?? {
      name,
      agent,
      label,
      clearance: this.loosen(clearance),
      minInputTrust,
    };
    this.#members.set(agent, member);
    return member;
  }
}

function objectionTo(situation: Situation): Refusal | undefined {
  return (
    trustFlowsDown(situation) ??
    secretsFlowUp(situation) ??
    readingStains(situation) ??
    toolsMoveData(situation) ??
    personNeeded(situation)
  );
}
