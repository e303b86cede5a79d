import type { KeyRing } from '../../keys/key-ring.ts';
import type { Response } from '../../transport/message.ts';
import type { Request } from '../../wire/envelope.ts';
import type { Report } from '../../wire/refusal.ts';
import type { Recorder } from '../audit/recorder.ts';
import type { Sequencer } from '../audit/sequencer.ts';
import type { Caller } from '../caller.ts';
import type { KeyStatus } from '../key-status.ts';
import type { Ledger } from '../ledger.ts';
import type { Bells } from '../mesh/bells.ts';
import type { RunningTasks } from '../mesh/running-tasks.ts';
import type { StopWatchers } from '../mesh/stop-watchers.ts';
import type { Pipeline } from '../pipeline.ts';
import type { ToolCalls } from '../tool-calls.ts';
import type { Trails } from '../trace/trails.ts';
import type { Agents } from '../upstream/agents.ts';
import type { ToolServers } from '../upstream/tool-servers.ts';
import type { Variables } from '../upstream/variables.ts';
import type { Outbox } from '../webhooks/outbox.ts';

/** What doors work with. They can read the store, and can write it only through the pipeline. */
export interface Services {
  readonly pipeline: Pipeline;
  readonly reader: Pick<Ledger, 'fetch' | 'scan'>;
  readonly log: Pick<Ledger['store'], 'scanLog' | 'logSize'>;
  readonly recorder: Pick<Recorder, 'readFacts'>;
  readonly sequencer: Sequencer;
  readonly trails: Trails;
  readonly agents: Agents;
  readonly bells: Bells;
  /** Mail that a request is taking just now. Other readers pass it by, and so do not all race for one piece. */
  readonly mailInHand: Set<string>;
  readonly runningTasks: RunningTasks;
  readonly stopWatchers: StopWatchers;
  readonly outbox: Outbox;
  readonly servers: ToolServers;
  readonly toolCalls: ToolCalls;
  readonly keyStatus: KeyStatus;
  readonly ring: KeyRing;
  readonly variables: Variables;
  readonly report: Report;
  /** The address under which callers reach the gateway. */
  publicUrl(): string;
}

/** One authenticated request at one route. */
export interface Visit {
  readonly services: Services;
  readonly caller: Caller;
  readonly request: Request;
  /** The parts of the path that the route leaves open. */
  readonly captures: readonly string[];
}

/** Takes its request through the pipeline exactly once, or throws a Refusal. */
export type Handle = (visit: Visit) => Promise<Response>;
