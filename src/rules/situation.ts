import { Refusal } from '../wire/refusal.ts';
import type { Actor, Answer, Call, Delegate, Follow, Work } from './action.ts';
import { epochOf, type Footing, findFooting } from './grants.ts';
import { joinAll, type Label, UNSTAINED } from './label.ts';
import { mailContract } from './mesh/mail.ts';
import { type Posting, surveyTake, type Taking } from './mesh/stored.ts';
import { agentMember, type Member, memberOf } from './parties.ts';
import { resourcesOf, textsIn } from './places.ts';
import { splitToolId } from './policy/compile-scope.ts';
import { type Agent, type Intent, type Policy, type Server, type Tool, toolOf } from './policy/policy.ts';
import type { Resource } from './resources.ts';
import { type HeldReference, heldReference, type Offer, type Showing, show, showAsItIs } from './showing.ts';
import { keys, type State, type Task } from './state.ts';

/** The facts that the seven rules look at. Gathering them judges nothing but whether they exist. */
export interface Setting {
  readonly policy: Policy;
  readonly state: State;
  readonly now: number;
  readonly actor: Actor;
  readonly member: Member;
  readonly footing: Footing;
  readonly intent: Intent;
}

export interface Delegating extends Setting {
  readonly kind: 'delegate';
  readonly action: Delegate;
  readonly callee: Agent;
  readonly showing: Showing;
}

export interface Calling extends Setting {
  readonly kind: 'call';
  readonly action: Call;
  readonly server: Server;
  readonly tool: Tool;
  readonly references: readonly (HeldReference & { readonly argument: string })[];
  readonly paths: readonly string[];
  /** Every resource that the call can read, and those of them that it can change. */
  readonly read: readonly Resource[];
  readonly changed: readonly Resource[];
  /** The label of the arguments. */
  readonly sentLabel: Label;
  /** The label that references and resources add to the caller's. */
  readonly addedLabel: Label;
}

export interface Following extends Setting {
  readonly kind: 'follow';
  readonly action: Follow;
}

export interface Answering extends Setting {
  readonly kind: 'answer';
  readonly action: Answer;
  readonly sourceName: string;
  readonly showing: Showing;
  /** False when a task that had already ended is only read again. */
  readonly isNews: boolean;
}

export type Situation = Delegating | Calling | Following | Answering | Posting | Taking;

export function findSetting(policy: Policy, state: State, actor: Actor, now: number): Setting | Refusal {
  const footing = findFooting(state, actor, now);
  if (footing instanceof Refusal) return footing;
  const member = memberOf(policy, state, actor, footing.session);
  if (member instanceof Refusal) return member;
  const intent = policy.intents.get(footing.session.intent);
  if (!intent) return new Refusal('intent_denied', "The session's intent is no longer in the policy.");
  return { policy, state, now, actor, member, footing, intent };
}

export function survey(setting: Setting, action: Work): Situation | Refusal {
  switch (action.kind) {
    case 'delegate':
      return surveyDelegation(setting, action);
    case 'call':
      return surveyCall(setting, action);
    case 'post':
      return { kind: 'post', action, ...setting };
    case 'take':
      return surveyTake(setting, action);
    case 'follow':
      return ownTask(setting, action.callee, action.task)
        ? { kind: 'follow', action, ...setting }
        : noSuchTask();
    case 'answer':
      return surveyAnswer(setting, action.isFromAnywhere ? asFromAnywhere(setting, action) : action);
  }
}

/** After a label reset the callee's old tasks may hold what its label no longer shows, so they are gone. */
function ownTask({ state, footing, actor }: Setting, callee: string, id: string): Task | undefined {
  const task = state.get(keys.task(footing.session.id, id));
  const isOwn = task?.owner === actor.name && task.callee === callee && task.epoch === epochOf(state, callee);
  return isOwn ? task : undefined;
}

export function noSuchTask(): Refusal {
  return new Refusal('task_not_found', 'Task not found.');
}

function badReference(): Refusal {
  const remedy = 'Use only references that you were given in this session, exactly as written.';
  return new Refusal('bad_reference', 'A reference is unknown, expired or not yours.', remedy);
}

/** A name that the policy lacks gets the answer that a forbidden one gets, so names cannot be probed. */
export function outsideCeiling({ name }: Actor, list: 'calls' | 'uses'): Refusal {
  const what = list === 'calls' ? 'agent' : 'tool';
  const remedy = `Choose another ${what}, or ask for it to be added to \`agents.${name}.${list}\`.`;
  return new Refusal('ceiling_denied', `This ${what} is not among those that ${name} ${list}.`, remedy);
}

function surveyDelegation(setting: Setting, action: Delegate): Delegating | Refusal {
  const { policy, state, footing, actor, member, now } = setting;
  const callee = policy.agents.get(action.callee);
  if (!callee) return outsideCeiling(actor, 'calls');
  const tasks = [...(action.isNewTask ? [] : [action.task]), ...(action.relatedTasks ?? [])];
  if (!tasks.every((id) => ownTask(setting, callee.name, id))) return noSuchTask();
  const references = action.references.flatMap(
    (id) => heldReference(state, footing.session.id, id, actor.name) ?? [],
  );
  if (references.length < action.references.length) return badReference();

  const contract = action.mail
    ? mailContract(setting, callee, action.mail.kind)
    : member.agent?.calls.get(callee.name)?.takes;
  const offer: Offer = { source: actor.name, label: member.label, gist: action, references, contract };
  const reader = agentMember(state, callee, footing.session);
  const showing = action.isHandoff ? showAsItIs(offer, reader) : show(state, offer, reader, now);
  return { kind: 'delegate', action, callee, showing, ...setting };
}

function surveyCall(setting: Setting, action: Call): Calling | Refusal {
  const { policy, state, footing, actor, member } = setting;
  const server = policy.servers.get(action.server);
  if (!server) return outsideCeiling(actor, 'uses');
  const references: Calling['references'][number][] = [];
  for (const { id, argument } of action.references) {
    const reference = heldReference(state, footing.session.id, id, actor.name);
    if (!reference) return badReference();
    references.push({ ...reference, argument });
  }

  const tool = asFollowed(toolOf(server, action.tool), action);
  const { read, changed } = resourcesOf(policy, server, tool, action, footing.session.params);
  return {
    kind: 'call',
    action,
    server,
    tool,
    references,
    paths: textsIn(action.args, tool.pathArguments),
    read,
    changed,
    sentLabel: joinAll(member.label, references),
    addedLabel: joinAll(joinAll(UNSTAINED, references), read),
    ...setting,
  };
}

/** Asking how a call stands only reads. An answer to a server's question leaves, even in a read. */
function asFollowed(tool: Tool, { follows }: Call): Tool {
  if (follows === 'reply' && tool.operation === 'read') return { ...tool, operation: 'fetch' };
  if (follows !== 'poll') return tool;
  const paths = tool.paths && { ...tool.paths, reads: tool.pathArguments, changes: [] };
  return { ...tool, operation: 'read', paths };
}

function asFromAnywhere({ policy, footing }: Setting, action: Answer): Answer {
  const { source } = action;
  if (!('tool' in source)) return action;
  const [server] = splitToolId(source.tool);
  const all = policy.servers.get(server)?.resources.at({ args: {} }, footing.session.params) ?? [];
  return {
    ...action,
    source: { ...source, label: joinAll(source.label, all), addedLabel: joinAll(source.addedLabel, all) },
  };
}

function surveyAnswer(setting: Setting, action: Answer): Answering | Refusal {
  const { policy, state, footing, member, now } = setting;
  const { source } = action;
  if (action.isEmpty) {
    const sourceName = 'tool' in source ? source.tool : source.agent;
    const offer: Offer = {
      source: sourceName,
      label: UNSTAINED,
      gist: action,
      references: [],
      contract: undefined,
    };
    return {
      kind: 'answer',
      action,
      sourceName,
      showing: show(state, offer, member, now),
      isNews: true,
      ...setting,
    };
  }
  if ('tool' in source) {
    const contract = member.agent?.results.get(source.tool);
    // The caller's own part of the label tells the caller nothing new.
    const offer: Offer = {
      source: source.tool,
      label: source.addedLabel,
      gist: action,
      references: [],
      contract,
    };
    const showing = show(state, offer, member, now);
    return { kind: 'answer', action, sourceName: source.tool, showing, isNews: true, ...setting };
  }

  const callee = policy.agents.get(source.agent);
  const task = ownTask(setting, source.agent, source.task);
  if (!callee || !task) return noSuchTask();
  const offer: Offer = {
    source: callee.name,
    label: agentMember(state, callee, footing.session).label,
    gist: action,
    // Text that only looks like a reference stays text: the reader did not write it, and cannot mend it.
    references: action.references.flatMap(
      (id) => heldReference(state, footing.session.id, id, callee.name) ?? [],
    ),
    contract: member.agent?.calls.get(callee.name)?.returns,
  };
  const showing = show(state, offer, member, now);
  return { kind: 'answer', action, sourceName: callee.name, showing, isNews: !task.isAnswered, ...setting };
}
