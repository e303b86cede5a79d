import { own } from '../../wire/json.ts';
import type { Shape } from '../contract.ts';
import { clears, describeSecrecy } from '../label.ts';
import { literalPrefix } from '../pattern.ts';
import { COUNTED_CAPS, type Policy, type Server } from '../policy/policy.ts';
import type { Resource } from '../resources.ts';
import type { Constraint, Matcher, Permit } from '../scope.ts';
import { BlastRadius } from './blast.ts';
import { READ_ENTRY } from './board.ts';
import { describeFinding } from './describe.ts';
import { type Finding, keyOf } from './finding.ts';

export interface Change {
  readonly what: string;
  /** The agents whose reach it is part of. */
  readonly agents: readonly string[];
}

/** All that some agent could do under `next`, and not under `base`. What cannot be shown to be no wider counts as wider. */
export function widenings(base: Policy, next: Policy): Change[] {
  const [before, after] = [new BlastRadius(base), new BlastRadius(next)];
  const keys = new Map<Finding, string>();
  const key = (finding: Finding): string =>
    keys.get(finding) ?? (keys.set(finding, keyOf(finding)).get(finding) as string);
  const gained = new Map<Finding, string[]>();
  for (const agent of next.agents.values()) {
    const old = base.agents.get(agent.name);
    const had = new Map((old ? before.of(old).findings : []).map((finding) => [key(finding), finding]));
    for (const finding of after.of(agent).findings) {
      const earlier = had.get(key(finding));
      if (earlier && isNoWider(finding, earlier) && hasNoNewValues(finding, next, earlier, base)) continue;
      gained.set(finding, [...(gained.get(finding) ?? []), agent.name]);
    }
  }
  return [
    ...[...gained].map(([finding, agents]) => ({
      what: `In ${finding.intent}, ${describeFinding(finding)}`,
      agents,
    })),
    ...[
      ...raisedCaps(base, next),
      ...loweredLabels(base, next),
      ...newReaches(base, next),
      ...newRights(base, next),
    ].map((what) => ({
      what,
      agents: [],
    })),
  ];
}

function isNoWider(now: Finding, then: Finding): boolean {
  return (
    isNoFreer(now, then) &&
    ((now.kind !== 'leak' && now.target !== READ_ENTRY) ||
      !now.data ||
      !then.data ||
      clears(then.data, now.data)) &&
    (then.after ?? []).every((evidence) => now.after?.includes(evidence)) &&
    (then.permits ?? []).every((outer) => now.permits?.some((inner) => liesWithin(inner, outer)))
  );
}

function isNoFreer({ through: now }: Finding, { through: then }: Finding): boolean {
  if (!then || now?.way === 'approval') return true;
  if (now?.way !== 'contract' || then.way !== 'contract') return now?.way === then.way;
  return (now.perDay ?? 0) <= (then.perDay ?? 0);
}

/** Bits do not tell: a fourth choice adds none to three, and nor does a range that moves. */
function hasNoNewValues(now: Finding, next: Policy, then: Finding, base: Policy): boolean {
  const shapeOf = ({ through }: Finding, { contracts }: Policy): Shape | undefined =>
    through?.way === 'contract' ? contracts.get(through.name)?.shape : undefined;
  const [inner, outer] = [shapeOf(now, next), shapeOf(then, base)];
  return !inner || !outer || shapeWithin(inner, outer);
}

function shapeWithin(inner: Shape, outer: Shape | undefined): boolean {
  switch (inner.kind) {
    case 'boolean':
      return outer?.kind === 'boolean';
    case 'format':
      return outer?.kind === 'format' && inner.format === outer.format;
    case 'enum':
      return outer?.kind === 'enum' && inner.values.every((value) => outer.values.includes(value));
    case 'number':
      return outer?.kind === 'number' && matcherWithin(inner, outer) && inner.decimals <= outer.decimals;
    case 'list':
      return outer?.kind === 'list' && inner.max <= outer.max && shapeWithin(inner.item, outer.item);
    case 'object':
      return (
        outer?.kind === 'object' &&
        Object.entries(inner.fields).every(([name, field]) => shapeWithin(field, own(outer.fields, name)))
      );
  }
}

function liesWithin(inner: readonly Permit[], outer: readonly Permit[]): boolean {
  return inner.every((permit) => outer.some((wider) => permitWithin(permit, wider)));
}

function permitWithin(inner: Permit, outer: Permit): boolean {
  if (Object.keys(outer).length === 0) return true;
  if (Object.keys(inner).length === 0) return false;
  const on = (permit: Permit, name: string): Constraint | undefined => own(permit, name) ?? own(permit, '*');
  return Object.keys({ ...inner, ...outer }).every((name) => {
    const [narrow, wide] = [on(inner, name), on(outer, name)];
    if (typeof wide === 'string') return true;
    if (wide === undefined || narrow === undefined || typeof narrow === 'string') return false;
    return narrow.every((matcher) => wide.some((wider) => matcherWithin(matcher, wider)));
  });
}

function matcherWithin(inner: Matcher, outer: Matcher): boolean {
  if ('min' in inner && 'min' in outer) return outer.min <= inner.min && inner.max <= outer.max;
  if ('equals' in inner && 'equals' in outer) return inner.equals === outer.equals;
  if (!('pattern' in inner && 'pattern' in outer)) return false;
  const folder = literalPrefix(outer.pattern);
  return (
    inner.pattern === outer.pattern ||
    (outer.pattern === `${folder}/**` && inner.pattern.startsWith(`${folder}/`))
  );
}

function raisedCaps(base: Policy, next: Policy): string[] {
  return [...next.intents.values()].flatMap(({ name, caps, ttlMs }) => {
    const old = base.intents.get(name);
    if (!old) return [];
    const raised = COUNTED_CAPS.filter((cap) => caps[cap] > old.caps[cap]);
    return [
      ...raised.map((cap) => `In ${name}, the cap \`${cap}\` rises from ${old.caps[cap]} to ${caps[cap]}`),
      ...(ttlMs > old.ttlMs ? [`A session of ${name} lasts longer`] : []),
    ];
  });
}

function resourcesOf({ resources }: Server): Resource[] {
  return [resources.whole, ...resources.entries.map((entry) => resources.resolve(entry))];
}

/** Data that loses its label would otherwise just drop out of the findings. */
function loweredLabels(base: Policy, next: Policy): string[] {
  return [...next.servers.values()].flatMap((server) => {
    const old = base.servers.get(server.name);
    const now = new Map(resourcesOf(server).map((resource) => [resource.name, resource]));
    return (old ? resourcesOf(old) : []).flatMap(({ name, label, minCallerTrust }) => {
      const resource = now.get(name) ?? server.resources.whole;
      if (!clears(resource.label, label)) {
        return `${name} was ${describeSecrecy(label)}, and is now ${describeSecrecy(resource.label)}`;
      }
      const isAlike = resource.label.trust === label.trust && resource.minCallerTrust === minCallerTrust;
      return now.has(name) || isAlike ? [] : `${name} no longer has a label of its own`;
    });
  });
}

function newRights(base: Policy, next: Policy): string[] {
  const rightsOf = (policy: Policy, name: string): string[] => {
    const { mesh, webhooks, url, access } = policy.agents.get(name) ?? {};
    const { stops } = mesh ?? {};
    return [
      ...[url ?? [], access?.replicas ?? []].flat().map((address) => `be reached at ${address}`),
      ...[webhooks?.urls ?? [], webhooks?.networks ?? []]
        .flat()
        .map((to) => `have notifications sent to ${to}`),
      ...(stops?.agents ?? []).map((agent) => `stop ${agent}`),
      ...(stops?.mesh ? ['stop the mesh'] : []),
    ];
  };
  return [...next.agents.keys()].flatMap((name) => {
    const had = rightsOf(base, name);
    return rightsOf(next, name)
      .filter((right) => !had.includes(right))
      .map((right) => `${name} may ${right}`);
  });
}

/** The findings name a server by its label, and not by where it is or what it can reach. */
function newReaches(base: Policy, next: Policy): string[] {
  const reachOf = ({ endpoint, folders, hosts, bounds, programs }: Server): string =>
    JSON.stringify([endpoint, folders, hosts, bounds, programs]);
  const servers = [...next.servers.values()].filter((server) => {
    const old = base.servers.get(server.name);
    return old && reachOf(old) !== reachOf(server);
  });
  const agents = [...next.agents.values()].filter(({ name, sandbox }) => {
    const old = base.agents.get(name)?.sandbox;
    return (['reads', 'writes', 'hosts'] as const).some((part) =>
      sandbox[part].some((each) => !old?.[part].includes(each)),
    );
  });
  return [
    ...servers.map(({ name }) => `The command, address, folders, hosts or programs of ${name} have changed`),
    ...agents.map(({ name }) => `The sandbox of ${name} reaches more`),
  ];
}
