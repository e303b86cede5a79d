import { digest, digestOfJson } from '../../wire/digest.ts';
import { isObject, type Json, type JsonObject, scalarText } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { checkInHindsight, type Hindsight } from '../../wire/revocation.ts';
import { verifyStatement } from '../../wire/statement.ts';
import { OUR_METADATA } from './message.ts';
import type { TaskState } from './states.ts';
import type { Artifact, Update } from './update.ts';

/** A caller that will verify receipts says so with this header. For any other, none is signed. */
export const RECEIPT_HEADER = 'firebreak-receipt';

/** The gateway's statement that a task ended, with what its owner was shown of it. */
export interface TaskReceiptClaims {
  readonly session: string;
  readonly owner: string;
  readonly agent: string;
  readonly task: string;
  readonly state: TaskState;
  readonly artifacts: readonly (readonly [artifactId: string, digest: string])[];
}

/** Needs only the root's public key. */
export function verifyTaskReceipt(
  receipt: unknown,
  rootKey: string,
  hindsight: Hindsight = {},
): TaskReceiptClaims {
  const { signer, claims } = verifyStatement('firebreak-task-receipt', receipt, rootKey);
  if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway signs receipts.');
  checkInHindsight(signer, hindsight);
  return claims as unknown as TaskReceiptClaims;
}

/** Each digest is a chain over an artifact's parts, so chunks give what the whole artifact gives. */
export class ArtifactDigests {
  readonly #digests = new Map<string, string>();

  add({ task, artifactUpdate: chunk }: Update): this {
    if (task) this.#digests.clear();
    for (const artifact of task?.artifacts ?? []) this.#extend(artifact, true);
    if (chunk) this.#extend(chunk.artifact, chunk.append === true);
    return this;
  }

  list(): TaskReceiptClaims['artifacts'] {
    return [...this.#digests].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  #extend({ artifactId, parts }: Artifact, isAppended: boolean): void {
    const id = typeof artifactId === 'string' ? artifactId : '';
    let chain = (isAppended && this.#digests.get(id)) || '';
    for (const part of parts) chain = digest(`${chain} ${digestOfPart(part)}`);
    this.#digests.set(id, chain);
  }
}

function digestOfPart({ text, raw, url, data, filename, mediaType }: JsonObject): string {
  if (data !== undefined) return `data ${digestOfJson(data)}`;
  if (typeof text === 'string') return `text ${digest(text)}`;
  const about = digestOfJson([filename || '', mediaType || '']);
  return typeof url === 'string' ? `url ${digest(url)} ${about}` : `raw ${digest(scalarText(raw))} ${about}`;
}

export function withReceipt(update: Update, receipt: Json): Update {
  const field = update.task ? 'task' : 'statusUpdate';
  const { metadata } = update[field] as JsonObject;
  const marked = { ...(isObject(metadata) && metadata), [OUR_METADATA]: { receipt } };
  return { [field]: { ...update[field], metadata: marked } };
}

export function receiptIn({ task, statusUpdate }: Update): Json | undefined {
  const { metadata } = task ?? statusUpdate ?? ({} as JsonObject);
  const ours = isObject(metadata) ? metadata[OUR_METADATA] : undefined;
  return isObject(ours) ? ours.receipt : undefined;
}
