import { GATEWAY } from '../wire/certificate.ts';
import { type JsonObject, own } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Link, Token } from '../wire/token.ts';
import { type Actor, type Allow, type Delegate, refuse, type Verdict } from './action.ts';
import { heldBack } from './assessment.ts';
import { isListed } from './browse.ts';
import { least } from './grants.ts';
import { allowed } from './outcomes.ts';
import type { Params } from './params.ts';
import { textsIn } from './places.ts';
import { type Narrowing, parseNarrowing } from './policy/narrowing.ts';
import type { Policy } from './policy/policy.ts';
import { allowsAgent, fitsPermit, permitsFor, type Scope, type ToolFacts } from './scope.ts';
import { lapsedChain, layersOf } from './seven/authority.ts';
import { stopOn } from './seven/stops.ts';
import { findSetting, type Setting, type Situation, survey } from './situation.ts';
import { Draft, keys, type State } from './state.ts';

export interface Export {
  readonly kind: 'export';
  /** The gateway, or a server that checks tokens itself. */
  readonly audience: string;
}

/** One holder has passed the grant to the next. */
export interface Passing {
  readonly id: string;
  readonly from: string;
  readonly keyScopes: readonly Narrowing[];
  readonly to: string;
  readonly narrowing: Narrowing;
  readonly notAfter: number;
}

export interface Redeem {
  readonly kind: 'redeem';
  readonly session: string;
  readonly grant: string;
  readonly passings: readonly Passing[];
  /** That of the last passing. */
  readonly task: string;
}

/** What a server must know to judge a call with no gateway. */
export interface Terms {
  readonly tools: Readonly<Record<string, ToolFacts>>;
  readonly scopes: readonly Scope[];
  readonly params: Params;
  /** How many agents it may still be passed to. */
  readonly depth: number;
}

export function mayExport(policy: Policy, state: State, actor: Actor, action: Export, now: number): Verdict {
  const setting = findSetting(policy, state, actor, now);
  if (setting instanceof Refusal) return refuse(setting);
  const { session, grants } = setting.footing;
  const holders = grants.map(({ holder }) => holder);
  const refusal = stopOn(state, session, holders, now) ?? lapsedChain(setting);
  if (refusal) return refuse(refusal);
  if (action.audience !== GATEWAY.name && Object.keys(exportable(setting, action.audience)).length === 0) {
    const remedy = 'Name `gateway`, or a server with `tokens: true` whose tools the grant includes.';
    return refuse(new Refusal('not_permitted', 'No token can be made for this audience.', remedy));
  }
  const expiresAt = least([session, ...grants].map((each) => each.expiresAt));
  return { outcome: 'allow', writes: [], expiresAt };
}

export function termsFor(setting: Setting, server: string): Terms {
  const { footing, intent } = setting;
  const { session, grants } = footing;
  const deepest = least([session.caps.depth, intent.caps.depth, ...grants.map(({ maxDepth }) => maxDepth)]);
  const tools = exportable(setting, server);
  const ofServer = ({ agents, tools: named, operations }: Scope): Scope => ({
    agents,
    operations,
    tools: named && Object.fromEntries(Object.entries(named).filter(([id]) => id.startsWith(`${server}.`))),
  });
  const scopes = layersOf(setting).map(({ scope }) => ofServer(scope));
  return { tools, scopes, params: session.params, depth: (deepest as number) - grants[0].depth };
}

/** A tool that waits for an approval, evidence or an assessment stays behind the gateway. */
function exportable(setting: Setting, name: string): Terms['tools'] {
  const { policy, intent, state } = setting;
  const server = policy.servers.get(name);
  const scopes = layersOf(setting).map(({ scope }) => scope);
  const tools: Record<string, ToolFacts> = {};
  for (const tool of server?.takesTokens ? server.tools.values() : []) {
    const { id, operation, pathArguments } = tool;
    const isGuarded = policy.approvals.always.has(id) || intent.requires.has(id) || heldBack(state, id);
    if (!isGuarded && isListed(scopes, tool)) tools[id] = { id, server: name, operation, pathArguments };
  }
  return tools;
}

export function passingsOf({ links }: Token): Passing[] {
  return links.slice(1).map(({ id, signer, holder, claims, notAfter }: Link) => ({
    id,
    from: signer.name,
    keyScopes: signer.scopes.map(parseNarrowing),
    to: holder.name,
    narrowing: parseNarrowing(claims.narrowing ?? null),
    notAfter,
  }));
}

/** The task under which a link stands in the session's tree. */
export function taskOf({ id }: Pick<Passing, 'id'>): string {
  return `token-${id}`;
}

/**
 * Judges each passing as the delegation that it is, by all seven rules and as its giver stands now.
 * Either all enter the tree or none. A refusal is not counted against a giver, who did not make this request.
 */
export function redeem(
  policy: Policy,
  state: State,
  { session, grant: exported, passings }: Redeem,
  now: number,
  objectionTo: (situation: Situation) => Refusal | undefined,
): Verdict {
  const draft = new Draft(state);
  let grant: string | undefined = exported;
  let last: Allow | undefined;
  for (const passing of passings) {
    const giver: Actor = { name: passing.from, role: 'agent', session, grant, keyScopes: passing.keyScopes };
    const setting = findSetting(policy, draft, giver, now);
    if (setting instanceof Refusal) return refuse(setting);
    // A link enters once: a second intake finds its grant, and one that has ended stays ended.
    if (!draft.get(keys.task(session, taskOf(passing)))) {
      const situation = survey(setting, asDelegation(passing, now));
      if (situation instanceof Refusal) return refuse(situation);
      const objection = objectionTo(situation);
      if (objection) return refuse(objection);
      last = allowed(situation);
      for (const { key, value } of last.writes) draft.set(key, value);
    }
    grant = draft.get(keys.task(session, taskOf(passing)))?.grant;
    if (grant === undefined) break;
  }
  const taker: Actor = { name: passings.at(-1)?.to ?? '', role: 'agent', session, grant, keyScopes: [] };
  const setting = grant === undefined ? undefined : findSetting(policy, draft, taker, now);
  if (!setting || setting instanceof Refusal)
    return refuse(new Refusal('no_grant', 'The grant of this token has ended.', 'Ask for a new one.'));
  return { outcome: 'allow', writes: draft.writes(), grant: setting.footing.grants[0], label: last?.label };
}

function asDelegation(passing: Passing, now: number): Delegate {
  return {
    kind: 'delegate',
    callee: passing.to,
    task: taskOf(passing),
    isNewTask: true,
    isByToken: true,
    narrowing: { ...passing.narrowing, ttlMs: passing.notAfter - now },
    freshId: passing.id,
    bytes: 0,
    references: [],
  };
}

/** Every layer of a token for a server. Throws if it was passed further, or to others, than a link allows. */
export function termsOf(token: Token): Terms {
  const terms = token.links[0].claims.terms as unknown as Terms | undefined;
  if (!terms) throw new Refusal('wrong_recipient', 'The token is for a gateway.');
  const scopes = [...terms.scopes];
  let { depth } = terms;
  for (const { from, to, keyScopes, narrowing } of passingsOf(token)) {
    scopes.push(...keyScopes.map(({ scope }) => scope));
    depth = (least([depth, ...keyScopes.map((cut) => cut.depth)]) as number) - 1;
    if (depth < 0) throw new Refusal('cap_depth', 'The token was passed on further than it may be.');
    if (to !== from && !scopes.every((scope) => allowsAgent(scope, to)))
      throw new Refusal('grant_denied', 'The token was passed to an agent that it leaves out.');
    scopes.push(narrowing.scope);
    depth = least([depth, narrowing.depth]) as number;
  }
  return { ...terms, scopes, depth };
}

const DOT_SEGMENT = /(^|[/\\])\.\.?([/\\]|$)/;

export function termsAllow({ tools, scopes, params }: Terms, id: string, args: JsonObject): boolean {
  const tool = own(tools, id);
  // No one has made these paths canonical.
  if (!tool || textsIn(args, tool.pathArguments).some((path) => DOT_SEGMENT.test(path))) return false;
  return scopes.every((scope) =>
    permitsFor(scope, tool).some((permit) => fitsPermit(permit, tool, args, params)),
  );
}
