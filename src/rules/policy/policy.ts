import type { JsonObject } from '../../wire/json.ts';
import type { Contract } from '../contract.ts';
import type { ParamFormat } from '../formats.ts';
import type { Label, Secrecy, Trust } from '../label.ts';
import type { ResourceMap } from '../resources.ts';
import type { Permit, Scope, ToolFacts } from '../scope.ts';
import type { PinnedAgent } from './lock.ts';

/** A policy and its lock file, checked, with every default filled in and indexed for deciding. */
export interface Policy {
  readonly principals: ReadonlyMap<string, Principal>;
  readonly agents: ReadonlyMap<string, Agent>;
  readonly servers: ReadonlyMap<string, Server>;
  readonly intents: ReadonlyMap<string, Intent>;
  readonly contracts: ReadonlyMap<string, Contract>;
  readonly approvals: ApprovalSettings;
  /** The policy's folder, where servers start. */
  readonly folder: string;
  /** Firebreak's home, the policy and the lock file, as canonical paths. */
  readonly protectedPaths: readonly string[];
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
  readonly clearance: Secrecy;
}

export interface Edge {
  readonly takes?: Contract | undefined;
  readonly returns?: Contract | undefined;
}

export interface Agent {
  readonly name: string;
  /** Its compartment's trust, and what it `holds`. */
  readonly startLabel: Label;
  readonly minInputTrust: Trust;
  readonly minCallerTrust: Trust;
  readonly clearance: Secrecy;
  readonly memory: 'shared' | 'session';
  readonly isLinked: boolean;
  readonly signing: 'hs256' | 'ed25519';
  readonly url: string | undefined;
  readonly timeoutMs: number;
  readonly pin: PinnedAgent | undefined;
  /** Its own `calls` and `uses`. */
  readonly ceiling: Scope;
  readonly calls: ReadonlyMap<string, Edge>;
  /** Contracts on tool results, by `server.tool`. */
  readonly results: ReadonlyMap<string, Contract>;
}

export type Endpoint =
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
  readonly resources: ResourceMap;
  /** The pinned tools. */
  readonly tools: ReadonlyMap<string, Tool>;
}

/** A path argument reaches that one entry, the names beneath it, or everything beneath it. */
export type Reach = 'entry' | 'names' | 'tree';

export interface PathUse {
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly reach: Reach;
}

export interface Tool extends ToolFacts {
  readonly name: string;
  /** Without this, the tool may read and change anything on its server. */
  readonly paths: PathUse | undefined;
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
      pin: undefined,
    }
  );
}
