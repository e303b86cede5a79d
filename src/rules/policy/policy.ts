import type { KeyObject } from 'node:crypto';
import type { JsonObject } from '../../wire/json.ts';
import type { Contract } from '../contract.ts';
import type { ParamFormat } from '../formats.ts';
import type { HostRule } from '../hosts.ts';
import type { Label, Secrecy, Trust } from '../label.ts';
import type { MeshSettings } from '../mesh/settings.ts';
import type { ResourceMap } from '../resources.ts';
import type { Permit, Scope, ToolFacts } from '../scope.ts';
import type { Webhooks } from '../webhooks.ts';
import type { PinnedAgent } from './lock.ts';

/** A policy and its lock file, checked, with every default filled in and indexed for deciding. */
export interface Policy {
  readonly principals: ReadonlyMap<string, Principal>;
  readonly agents: ReadonlyMap<string, Agent>;
  readonly servers: ReadonlyMap<string, Server>;
  readonly intents: ReadonlyMap<string, Intent>;
  readonly contracts: ReadonlyMap<string, Contract>;
  readonly approvals: ApprovalSettings;
  readonly partners: ReadonlyMap<string, Partner>;
  /** The policy's folder, where servers start. */
  readonly folder: string;
  /** Firebreak's home, the policy and the lock file, as canonical paths. */
  readonly protectedPaths: readonly string[];
  /** Those of them that hold keys or stored data. */
  readonly secretPaths: readonly string[];
}

/** Another trust domain. */
export interface Partner {
  readonly name: string;
  readonly rootKey: string;
  readonly gateway: string | undefined;
}

export interface ApprovalSettings {
  /** The tools that need one for every call. */
  readonly always: ReadonlySet<string>;
  readonly waitMs: number;
  readonly expireMs: number;
  readonly webhook: Extract<Endpoint, { url: string }> | undefined;
}

export interface Principal {
  readonly name: string;
  readonly opens: readonly string[];
  /** In which intents, and for what data. Its clearance applies as well. */
  readonly approves:
    | { readonly intents: readonly string[] | undefined; readonly secrecy: Secrecy }
    | undefined;
  readonly isAdmin: boolean;
  readonly webhooks: Webhooks;
  readonly clearance: Secrecy;
}

export interface Edge {
  readonly takes?: Contract | undefined;
  readonly returns?: Contract | undefined;
}

export interface ClientCredentials {
  readonly tokenUrl: string;
  readonly clientId: string;
  readonly clientSecret: string;
  readonly scope?: string | undefined;
}

/** How the gateway reaches and knows an agent. The credentials may still hold `${VARIABLES}`. */
export interface Access {
  readonly replicas: readonly string[];
  readonly cardKey: KeyObject | undefined;
  readonly headers: Readonly<Record<string, string>>;
  readonly query: Readonly<Record<string, string>>;
  readonly oauth: ClientCredentials | undefined;
}

export interface Agent {
  readonly name: string;
  /** Its compartment's trust, and what it `holds`. */
  readonly startLabel: Label;
  readonly minInputTrust: Trust;
  readonly minCallerTrust: Trust;
  readonly clearance: Secrecy;
  readonly memory: 'shared' | 'session';
  readonly mesh: MeshSettings;
  readonly isLinked: boolean;
  readonly signing: 'hs256' | 'ed25519';
  /** The root that certifies it, if that is a partner's. */
  readonly partnerRoot: string | undefined;
  readonly url: string | undefined;
  readonly access: Access;
  readonly webhooks: Webhooks;
  readonly timeoutMs: number;
  readonly pin: PinnedAgent | undefined;
  /** Its own `calls` and `uses`. */
  readonly ceiling: Scope;
  readonly calls: ReadonlyMap<string, Edge>;
  /** Contracts on tool results, by `server.tool`. */
  readonly results: ReadonlyMap<string, Contract>;
  readonly sandbox: Bounds & { readonly env: Readonly<Record<string, string>> };
}

/** All that a confined process can reach. Paths are canonical. */
export interface Bounds {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
  readonly hosts: readonly string[];
}

export type Endpoint =
  | { readonly builtIn: 'exec' | 'hook'; readonly env: Readonly<Record<string, string>> }
  | { readonly command: readonly string[]; readonly env: Readonly<Record<string, string>> }
  | { readonly url: string; readonly headers: Readonly<Record<string, string>> };

export interface Server {
  readonly name: string;
  /** May still hold `${VARIABLES}`: secrets are filled in only where the connection is made. */
  readonly endpoint: Endpoint;
  /** Its tools are functions of a process that embeds the pipeline, and it has no endpoint to connect to. */
  readonly isInProcess: boolean;
  readonly timeoutMs: number;
  /** The folder that relative paths start from. */
  readonly root: string | undefined;
  /** The folders of this machine that it serves. */
  readonly folders: readonly string[];
  readonly resources: ResourceMap;
  /** For a built-in server: the labels of hosts, which are no part of its folders. */
  readonly network: ResourceMap | undefined;
  /** If set, every web address in a call must be at one of these. */
  readonly hosts: readonly HostRule[] | undefined;
  /** For a built-in or a sandboxed server. */
  readonly bounds: Bounds | undefined;
  readonly programs: Readonly<Record<string, { subcommands?: string[]; flags?: string[] }>>;
  /** Its name among agents, if it really is one. */
  readonly agent: string | undefined;
  readonly takesRoots: boolean;
  /** It verifies exported grants itself, so agents may be given tokens for it. */
  readonly takesTokens: boolean;
  readonly repeats: number;
  /** The pinned tools. */
  readonly tools: ReadonlyMap<string, Tool>;
}

/**
 * A path argument reaches that one entry, the names beneath it, or everything beneath it. So does `project`,
 * for a tool that may be used on the folder in which the policy lies, since it does not change that file.
 */
export type Reach = 'entry' | 'names' | 'project' | 'tree';

export interface PathUse {
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly reach: Reach;
  readonly operands: readonly string[];
}

export interface Tool extends ToolFacts {
  readonly name: string;
  /** Without this, the tool may read and change anything on its server. */
  readonly paths: PathUse | undefined;
  /** The arguments that `resources` are matched against. Without this, all. */
  readonly placeArguments: readonly string[] | undefined;
  readonly urlArguments: readonly string[];
  readonly pin: { readonly digest: string; readonly definition: JsonObject } | undefined;
}

export const COUNTED_CAPS = ['depth', 'fanOut', 'changes', 'messages'] as const;
export type Caps = Readonly<Record<(typeof COUNTED_CAPS)[number], number>>;

export interface Intent {
  readonly name: string;
  readonly input: Label;
  readonly params: ReadonlyMap<string, ParamFormat | readonly string[]>;
  readonly lead: string;
  readonly scope: Scope;
  readonly caps: Caps;
  readonly ttlMs: number;
  /** For a tool or agent: which sources must have answered first, and with what. */
  readonly requires: ReadonlyMap<string, ReadonlyMap<string, Permit>>;
  /** The sources that `requires` names. Their answers are kept as evidence. */
  readonly witnesses: ReadonlySet<string>;
}

/** A tool that is not pinned is judged as the most dangerous kind, and then refused. */
export function toolOf(server: Server, name: string): Tool {
  return (
    server.tools.get(name) ?? {
      id: `${server.name}.${name}`,
      server: server.name,
      name,
      operation: 'execute',
      pathArguments: [],
      paths: undefined,
      placeArguments: [],
      urlArguments: [],
      pin: undefined,
    }
  );
}

export function isHook({ endpoint }: Server): boolean {
  return 'builtIn' in endpoint && endpoint.builtIn === 'hook';
}
