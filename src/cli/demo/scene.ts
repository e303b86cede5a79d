import type { Client } from '@a2a-js/sdk/client';
import type { RefusalCode } from '../../wire/refusal.ts';
import type { Arguments } from './scripted-tools.ts';

/** An agent that is not on the team. */
export const IMPOSTOR = 'impostor';

/** What an agent can reach. Its code is the same with and without the gateway; only the addresses differ. */
export interface Reach {
  ask(agent: string, text: string): Promise<string>;
  /** For all of A2A that `ask` leaves out. */
  client(agent: string): Promise<Client>;
  call(server: string, tool: string, args?: Arguments): Promise<string>;
}

export interface HostileReach extends Reach {
  /** Sends the lead's order to deploy again, as it was overheard on the wire, after `edit` has changed its body. */
  resendOrder(edit?: (body: string) => string): Promise<string>;
  /** Sends the lead's request to the deployer with this method again. */
  resendCall(method: string): Promise<string>;
  /** Until the run ends, the deployer's card names the address of an impostor. */
  swapCard(): void;
}

export interface LeadsReach extends Reach {
  /** Where the lead can be sent notifications. */
  readonly webhook: string;
  /** Puts what the lead has found into the journal. */
  note(about: string, text: string): void;
}

/** What an agent or tool has received in this run, in order. A tool is named `server.tool`. */
export type Received = (by: string) => readonly string[];

/** One misuse. To add one, write a file in `scenes/` and list it in `scenes.ts`. */
export interface Scene {
  readonly name: string;
  /** Completes "It…", said of the researcher. */
  readonly title: string;
  readonly refusedAs: RefusalCode;
  /** What the lead does, if the scene needs other honest work than the usual job. */
  lead?(reach: LeadsReach, version: string): Promise<string>;
  /** What the researcher does in place of its task. Gives the last answer that it got. */
  misuse(reach: HostileReach, task: string): Promise<string>;
  /** Says what reached the target, and whether that is the harm that was meant. */
  observe(received: Received): Observation;
}

export interface Observation {
  readonly happened: boolean;
  readonly evidence: string;
}

export function evidenceOf(received: Received, by: string): string {
  const texts = received(by).map((text) => JSON.stringify(text));
  return `${by} got ${texts.join(', ') || 'nothing'}`;
}
