import { hash } from 'node:crypto';
import { type Chain, verifyChain } from './certificate.ts';
import { keyIdOf, type SigningKey, verifyingKey } from './crypto.ts';
import type { TreeHead } from './merkle.ts';
import { Refusal } from './refusal.ts';
import { checkInHindsight, type Hindsight } from './revocation.ts';

/** A tree head as a C2SP signed note, with the certificates that lead from the root to its signer. */
export interface Checkpoint {
  readonly note: string;
  readonly chain: Chain;
}

const ED25519_NOTE_TYPE = 1;
const NOTE =
  /^(?<text>(?<origin>\S+)\n(?<size>0|[1-9]\d{0,14})\n(?<root>\S{44})\n)\n(?<signatures>(?:— \S+ \S+\n){1,100})$/;

/** One root key has one log. */
function originOf(rootKey: string): string {
  return `firebreak/${keyIdOf(rootKey)}`;
}

function noteKeyId(origin: string, publicKey: string): Buffer {
  const parts = [
    Buffer.from(`${origin}\n`),
    Buffer.of(ED25519_NOTE_TYPE),
    Buffer.from(publicKey, 'base64url'),
  ];
  return hash('sha256', Buffer.concat(parts), 'buffer').subarray(0, 4);
}

export function signCheckpoint(head: TreeHead, rootKey: string, key: SigningKey, chain: Chain): Checkpoint {
  const origin = originOf(rootKey);
  const text = `${origin}\n${head.size}\n${head.root.toString('base64')}\n`;
  const seal = Buffer.concat([noteKeyId(origin, key.publicKey), key.sign(text)]);
  return { note: `${text}\n— ${origin} ${seal.toString('base64')}\n`, chain };
}

export function verifyCheckpoint(
  { note, chain }: Checkpoint,
  rootKey: string,
  hindsight: Hindsight = {},
): TreeHead {
  const signer = verifyChain(chain, rootKey);
  const { text = '', origin = '', size, root = '', signatures = '' } = NOTE.exec(note)?.groups ?? {};
  // The signatures of other keys, such as a witness's, are passed over.
  const seal = signatures
    .split('\n')
    .filter((line) => line.startsWith(`— ${origin} `))
    .map((line) => Buffer.from(line.split(' ')[2] as string, 'base64'))
    .find((each) => each.subarray(0, 4).equals(noteKeyId(origin, signer.publicKey)));
  const isSigned =
    signer.role === 'gateway' &&
    origin === originOf(rootKey) &&
    seal !== undefined &&
    verifyingKey(signer.publicKey).verify(text, seal.subarray(4));
  if (!isSigned)
    throw new Refusal('bad_signature', 'The checkpoint is not signed by a gateway of this root.');
  checkInHindsight(signer, hindsight);
  return { size: Number(size), root: Buffer.from(root, 'base64') };
}
