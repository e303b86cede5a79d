import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { link, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { Home } from '../../keys/home.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { type Selection, verifyBundle, writeBundle } from '../../wire/bundle.ts';
import { verifyExtension } from '../../wire/consistency.ts';
import { isPublicKey } from '../../wire/crypto.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { principalName } from '../acting.ts';
import { type AuditOptions, type AuditSource, withAuditSource } from '../audit-source.ts';
import { BadUse, type CommonOptions, EXIT, readTime } from '../options.ts';
import { counted, printResult } from '../terminal.ts';
import { readCheckpoint } from './audit.ts';

interface ExportOptions extends AuditOptions {
  readonly since?: string;
  readonly until?: string;
}

export async function exportBundle(file: string, options: ExportOptions): Promise<void> {
  const since = readTime('--since', options.since);
  const selection = { session: options.session, since, until: readTime('--until', options.until) };
  // Proofs are made from the whole log, so the source must not filter it.
  const { session: _, ...wholeLog } = options;
  await withAuditSource(wholeLog, async (source) => {
    await saveBundle(file, source, selection);
    const { rootKey } = source.ring;
    printResult(
      options,
      { file, rootKey },
      () => `Wrote ${file}. Anyone can check it with: firebreak audit verify FILE --root=${rootKey}`,
    );
  });
}

export async function saveBundle(
  file: string,
  { checkpoint, entries, ring }: AuditSource,
  selection: Selection,
): Promise<void> {
  if (existsSync(file)) throw new BadUse(`${file} exists already. Name a new file.`);
  const exporter = { rootKey: ring.rootKey, ...(await ring.current()) };
  const lines = writeBundle(await checkpoint(), entries, selection, exporter);
  const draft = `${file}.${randomUUID()}`;
  try {
    await pipeline(lines, createWriteStream(draft, { flags: 'wx', mode: 0o600 }));
    await link(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function verify(
  file: string,
  options: CommonOptions & { readonly root?: string; readonly checkpoint?: string },
): Promise<void> {
  if (!existsSync(file)) throw new BadUse(`There is no file ${file}.`);
  const rootKey = options.root ?? (await ownRootKey(options));
  if (!isPublicKey(rootKey)) throw new BadUse('--root is not a public key. `firebreak keys list` shows it.');
  if (options.checkpoint !== undefined) {
    const ok = verifyExtension(await readCheckpoint(options.checkpoint), await readCheckpoint(file), rootKey);
    printResult(
      options,
      { ok },
      () => `${file} ${ok ? 'extends' : 'is not proven to extend'} the kept checkpoint.`,
    );
    if (!ok) process.exitCode = EXIT.refused;
    return;
  }
  const lines = createInterface({ input: createReadStream(file), crlfDelay: Infinity });
  const result = await verifyBundle(lines, rootKey);
  printResult(options, result, () =>
    result.ok
      ? `Verified ${counted(result.records, 'record')}, exported by ${result.exporter}.`
      : `The bundle does not verify. ${result.fault}`,
  );
  if (!result.ok) process.exitCode = EXIT.refused;
}

async function ownRootKey(options: CommonOptions): Promise<string> {
  const { vault } = Home.of(options.policy);
  return (await KeyRing.load(vault, await principalName(options), systemEnvironment)).rootKey;
}
