import { type Json, type JsonObject, own } from '../wire/json.ts';
import { join, type Label, type Tier, type Trust, trustReaches, withParams } from './label.ts';
import type { Params } from './params.ts';
import {
  areComparable,
  literalPrefix,
  type Matching,
  matches,
  mayLeadAnywhere,
  reachesInto,
} from './pattern.ts';
import { EVERY_PATH } from './scope.ts';

/** A part of a server. Its label is that of what is read there, and the clearance for what is put there. */
export interface Resource {
  readonly name: string;
  readonly label: Label;
  readonly minCallerTrust: Trust;
  /** It is highly trusted only because what is put there gets run. */
  readonly isRunLater?: boolean | undefined;
}

export interface ResourceEntry {
  /** Argument names and their patterns. All must match. */
  readonly match: Readonly<Record<string, string>>;
  readonly trust?: Trust | undefined;
  readonly tier?: Tier | undefined;
  readonly tags?: readonly string[] | undefined;
  readonly minCallerTrust?: Trust | undefined;
  readonly isRunLater?: boolean | undefined;
  /** Its `path` is a pattern of canonical paths, of which an argument as it was written says nothing. */
  readonly isOfFiles?: boolean | undefined;
}

/** Where a call reaches. Without a path, that is every path. */
export interface Place {
  readonly args: JsonObject;
  readonly path?: string | undefined;
  readonly isTree?: boolean;
}

type Overlap = 'none' | 'some' | 'all';

/** A server's resources. An entry inside another overrides it; entries that merely overlap both apply. */
export class ResourceMap {
  readonly #resolved = new Map<ResourceEntry, Resource>();
  /** The arguments that some entry looks at. */
  readonly matchedArguments: ReadonlySet<string>;

  constructor(
    readonly whole: Resource,
    readonly entries: readonly ResourceEntry[],
    /** An unlisted place may be as secret as the server's label says, or open to all. It counts as both. */
    private readonly mayBePublic = false,
  ) {
    this.matchedArguments = new Set(entries.flatMap((entry) => Object.keys(entry.match)));
  }

  at(place: Place, params: Params): Resource[] {
    const touched: ResourceEntry[] = [];
    const covering: ResourceEntry[] = [];
    for (const entry of this.entries) {
      const overlap = overlapOf(entry, place, params);
      if (overlap !== 'none') touched.push(entry);
      if (overlap === 'all') covering.push(entry);
    }
    const resources = touched
      .filter((entry) => !covering.some((inner) => isStrictlyInside(inner, entry)))
      .map((entry) => this.resolve(entry));
    if (covering.length === 0) resources.push(this.whole);
    if (covering.length === 0 && this.mayBePublic) resources.push(asPublic(this.whole));
    return resources.map((resource) => bound(resource, params));
  }

  /** The server apart from its entries, for a tool that is known to touch none of them. */
  itself(params: Params): Resource {
    return bound(this.whole, params);
  }

  /** What an entry leaves out comes from the entries directly around it, or else from the server. */
  resolve(entry: ResourceEntry): Resource {
    const known = this.#resolved.get(entry);
    if (known) return known;
    const around = this.entries.filter((outer) => isStrictlyInside(entry, outer));
    const nearest = around.filter((outer) => !around.some((inner) => isStrictlyInside(inner, outer)));
    const [first = this.whole, ...others] = nearest.map((outer) => this.resolve(outer));
    const inherited = others.reduce(stricter, first);
    const resource: Resource = {
      name: `${this.whole.name} ${Object.values(entry.match).join(' ')}`,
      label: {
        trust: entry.trust ?? inherited.label.trust,
        tier: entry.tier ?? inherited.label.tier,
        tags: entry.tags ?? inherited.label.tags,
      },
      minCallerTrust: entry.minCallerTrust ?? inherited.minCallerTrust,
      ...(entry.isRunLater && { isRunLater: true }),
    };
    this.#resolved.set(entry, resource);
    return resource;
  }
}

function asPublic({ name, label, minCallerTrust }: Resource): Resource {
  return {
    name: `${name} outside its \`resources\``,
    label: { trust: label.trust, tier: 'public', tags: [] },
    minCallerTrust,
  };
}

function bound(resource: Resource, params: Params): Resource {
  const label = withParams(resource.label, params);
  return label === resource.label ? resource : { ...resource, label };
}

function stricter(a: Resource, b: Resource): Resource {
  const minCallerTrust = trustReaches(a.minCallerTrust, b.minCallerTrust)
    ? a.minCallerTrust
    : b.minCallerTrust;
  return { name: a.name, label: join(a.label, b.label), minCallerTrust };
}

function overlapOf(entry: ResourceEntry, place: Place, params: Params): Overlap {
  if (Object.entries(entry.match).some(([name, pattern]) => spillsOver(name, pattern, place))) return 'some';
  let overlap: Overlap = 'all';
  for (const [name, pattern] of Object.entries(entry.match)) {
    const part =
      name === EVERY_PATH && (place.path !== undefined || entry.isOfFiles)
        ? pathOverlap(pattern, place, { params, isPath: true })
        : valueOverlap(pattern, own(place.args, name), { params, isPath: false });
    if (part === 'none') return 'none';
    if (part === 'some') overlap = 'some';
  }
  return overlap;
}

/** Servers join such values into an address, so `owner: acme/secret` can stand in for `repo` as well. */
function spillsOver(name: string, pattern: string, { args }: Place): boolean {
  if (name === EVERY_PATH || /\/|\*\*/.test(pattern)) return false;
  const given = own(args, name);
  if (!areComparable([given])) return true;
  return [given].flat().some((value) => typeof value === 'string' && /[/\\%]/.test(value));
}

// Many servers ignore letter case and some do not. A match in another case therefore counts as both.
function pathOverlap(pattern: string, { path, isTree }: Place, matching: Matching): Overlap {
  if (path === undefined || mayLeadAnywhere(path)) return 'some';
  if (matches(pattern, path, matching) && (!isTree || pattern.endsWith('**'))) return 'all';
  const touches = isTree ? reachesInto : matches;
  return touches(pattern, path, { ...matching, ignoreCase: true }) ? 'some' : 'none';
}

/** Spellings that no server is likely to trim, decode or resolve into another value. */
const PLAIN_VALUE = /^(?!.*(\.\.|\/$|\.$))[\w@][\w.@:/+=-]{0,1023}$/;

/** An empty or `.` step in a path, or a user or port in an address. */
const DETOUR = /\/\.\/|[^:/]\/\/|\/{4}|:\/\/[^/]*[@:]/;

function isPlain(text: string): boolean {
  if (!PLAIN_VALUE.test(text) || DETOUR.test(text)) return false;
  return !(text.includes('/') && URL.canParse(text) && new URL(text).href !== text);
}

function valueOverlap(pattern: string, value: Json | undefined, matching: Matching): Overlap {
  if (!areComparable([value])) return 'some';
  const overlaps = (Array.isArray(value) ? value : [value]).map((each): Overlap => {
    if (typeof each !== 'string' && typeof each !== 'number') return 'some';
    const text = String(each);
    if (matches(pattern, text, matching)) return 'all';
    if (!isPlain(text)) return 'some';
    const loosely = { ...matching, isPath: true, ignoreCase: true };
    // A repository may be named with `.git`, and a table with its schema.
    const spellings = [text, text.replace(/\.git$/i, ''), text.replace(/^(\w+\.)+(?=\w+$)/, '')];
    return [...new Set(spellings)].some((each) => matches(pattern, each, loosely)) ? 'some' : 'none';
  });
  const [first = 'some'] = overlaps;
  return overlaps.every((each) => each === first) ? first : 'some';
}

function isStrictlyInside(inner: ResourceEntry, outer: ResourceEntry): boolean {
  return inner !== outer && isInside(inner, outer) && !isInside(outer, inner);
}

/** Only what can be seen from the patterns' text: the same pattern, or one that goes on from `prefix/**`. */
function isInside(inner: ResourceEntry, outer: ResourceEntry): boolean {
  return Object.entries(outer.match).every(([name, outerPattern]) => {
    const pattern = own(inner.match, name);
    if (pattern === undefined) return false;
    const prefix = literalPrefix(outerPattern);
    return pattern === outerPattern || (outerPattern === `${prefix}/**` && pattern.startsWith(`${prefix}/`));
  });
}
