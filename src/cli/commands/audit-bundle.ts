import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { link, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { Home } from '../../keys/home.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { readIfPresent } from '../../keys/vault.ts';
import { type Selection, verifyBundle, writeBundle } from '../../wire/bundle.ts';
import type { Checkpoint } from '../../wire/checkpoint.ts';
import { verifyCheckpoint } from '../../wire/checkpoint.ts';
import { verifyExtension } from '../../wire/consistency.ts';
import { isPublicKey } from '../../wire/crypto.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { parseJson } from '../../wire/json.ts';
import { verifyRegistry } from '../../wire/registry.ts';
import type { Hindsight } from '../../wire/revocation.ts';
import { principalName } from '../acting.ts';
import { type AuditOptions, type AuditSource, withAuditSource } from '../audit-source.ts';
import { BadUse, type CommonOptions, EXIT, readTime } from '../options.ts';
import { counted, printError, printResult } from '../terminal.ts';
import { readCheckpoint } from './audit.ts';

interface ExportOptions extends AuditOptions {
  readonly since?: string;
  readonly until?: string;
  readonly from?: string;
}

export async function exportBundle(file: string, options: ExportOptions): Promise<void> {
  const since = readTime('--since', options.since);
  const selection = { session: options.session, since, until: readTime('--until', options.until) };
  const kept = options.from === undefined ? undefined : await readCheckpoint(options.from);
  // Proofs are made from the whole log, so the source must not filter it.
  const { session: _, ...wholeLog } = options;
  await withAuditSource(wholeLog, async (source) => {
    await saveBundle(file, source, selection, kept);
    const unsigned = await source.unsigned();
    if (unsigned > 0)
      printError(
        `It lacks the last ${counted(unsigned, 'record')} of the log, which a gateway will sign when it starts.`,
      );
    const { rootKey } = source.ring;
    printResult(
      options,
      { file, rootKey, unsigned },
      () => `Wrote ${file}. Anyone can check it with: firebreak audit verify FILE --root=${rootKey}`,
    );
  });
}

export async function saveBundle(
  file: string,
  { checkpoint, entries, ring }: AuditSource,
  selection: Selection,
  kept?: Checkpoint,
): Promise<void> {
  if (existsSync(file)) throw new BadUse(`${file} exists already. Name a new file.`);
  const exporter = { rootKey: ring.rootKey, ...(await ring.current()) };
  const lines = writeBundle(await checkpoint(), entries, selection, exporter, kept);
  const draft = `${file}.${randomUUID()}`;
  try {
    await pipeline(lines, createWriteStream(draft, { flags: 'wx', mode: 0o600 }));
    await link(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

interface VerifyOptions extends CommonOptions {
  readonly root?: string;
  readonly checkpoint?: string;
  readonly registry?: string;
  readonly heldSince?: string;
}

export async function verify(file: string, options: VerifyOptions): Promise<void> {
  if (!existsSync(file)) throw new BadUse(`There is no file ${file}.`);
  const rootKey = options.root ?? (await ownRootKey(options));
  if (!isPublicKey(rootKey)) throw new BadUse('--root is not a public key. `firebreak keys list` shows it.');
  const kept = options.checkpoint === undefined ? undefined : await readCheckpoint(options.checkpoint);
  const hindsight = await readHindsight(options, rootKey);
  if (!(await isBundle(file))) {
    const proven = await readCheckpoint(file);
    if (!kept)
      throw new BadUse(`${file} is a checkpoint. Name the one that it must extend with --checkpoint.`);
    verifyCheckpoint(proven, rootKey, hindsight);
    const ok = verifyExtension(kept, proven, rootKey);
    printResult(
      options,
      { ok },
      () => `${file} ${ok ? 'extends' : 'is not proven to extend'} the kept checkpoint.`,
    );
    if (!ok) process.exitCode = EXIT.refused;
    return;
  }
  const lines = createInterface({ input: createReadStream(file), crlfDelay: Infinity });
  const result = await verifyBundle(lines, rootKey, { kept, ...hindsight });
  printResult(options, result, () =>
    result.ok
      ? `Verified ${counted(result.records, 'record')}, exported by ${result.exporter}.`
      : `The bundle does not verify. ${result.fault}`,
  );
  if (!result.ok) process.exitCode = EXIT.refused;
}

/** More than a whole checkpoint, whose fields may have been saved in any order. */
const START_BYTES = 64 * 1024;

async function isBundle(file: string): Promise<boolean> {
  const start = Buffer.concat(await createReadStream(file, { end: START_BYTES }).toArray());
  if (start.includes(0)) throw new BadUse(`${file} is not UTF-8. Save it as UTF-8.`);
  return !start.includes('"note"');
}

async function readHindsight(
  { registry: file, heldSince }: VerifyOptions,
  rootKey: string,
): Promise<Hindsight> {
  if (file === undefined) return {};
  const text = await readIfPresent(file);
  if (text === undefined) throw new BadUse(`There is no file ${file}.`);
  const { revocations } = verifyRegistry(parseJson(Buffer.from(text)), rootKey);
  return { revocations, heldSince: readTime('--held-since', heldSince) };
}

async function ownRootKey(options: CommonOptions): Promise<string> {
  const { vault } = Home.of(options.policy);
  return (await KeyRing.load(vault, await principalName(options), systemEnvironment)).rootKey;
}
