import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { verifyBundle, writeBundle } from '../../src/wire/bundle.ts';
import { holderKeyId } from '../../src/wire/certificate.ts';
import { signCheckpoint } from '../../src/wire/checkpoint.ts';
import { Frontier, leafHash } from '../../src/wire/merkle.ts';
import { signerFault } from '../../src/wire/revocation.ts';
import { signStatement, verifyStatement } from '../../src/wire/statement.ts';
import { verifyLog } from '../../src/wire/verify-log.ts';
import { testDomain } from '../support/keys.ts';

const domain = await testDomain('lead');

async function logOf(size: number, action = 'a') {
  const ring = await domain.ring('gateway');
  const exporter = { rootKey: ring.rootKey, ...(await ring.current()) };
  const entries = Array.from({ length: size }, (_, position) => ({
    position,
    record: JSON.stringify({ time: position, session: `s${position % 2}`, action }),
  }));
  const tree = new Frontier();
  for (const { record } of entries) tree.append(leafHash(record));
  const { rootKey, signer, certified } = exporter;
  const checkpoint = signCheckpoint({ size, root: tree.root() }, rootKey, signer, certified.chain);
  const read = () => Readable.from(entries);
  const bundle = (selection, by = exporter) =>
    Readable.from(writeBundle(checkpoint, read, selection, by)).toArray();
  return {
    rootKey,
    checkpoint,
    read,
    bundle,
    verify: (lines) => verifyBundle(Readable.from(lines), rootKey),
  };
}

test('bundles verify for logs of every shape', async () => {
  for (let size = 1; size <= 35; size++) {
    const { bundle, verify } = await logOf(size);
    expect(await verify(await bundle({}))).toMatchObject({ ok: true, records: size });
  }
});

test('the first record that was changed, dropped or moved is named', async () => {
  const { bundle, verify, rootKey } = await logOf(11);
  const [head, a, b, c] = await bundle({ session: 's1', since: 2, until: 9 });
  const fault = async (...lines) => (await verify(lines)).fault;
  expect(await fault(`\uFEFF${head}`, a, '\r', b, c)).toBeUndefined();
  expect(await fault(head, a, b.replace('s1', 's0'), c)).toBe('Record 5 was changed.');
  expect(await fault(head, a, c)).toBe('Record 5 was dropped or moved.');
  expect(await fault(head, b, a, c)).toBe('Record 3 was dropped or moved.');
  expect(await fault(head, a, b)).toBe('Record 7 was dropped.');
  expect(await fault(head, a, b, c, c)).toContain('added');
  const agent = { rootKey, ...(await (await domain.ring('lead')).current()) };
  await expect(verify(await bundle({}, agent))).rejects.toThrow('bad_signature');
});

test('a kept checkpoint exposes a log that was cut or rewritten and signed again', async () => {
  const kept = (await logOf(6)).checkpoint;
  const check = ({ checkpoint, read, rootKey }) => verifyLog(checkpoint, read(), rootKey, kept);
  expect((await check(await logOf(9))).ok).toBe(true);
  expect((await check(await logOf(5))).fault).toContain('cut from 6');
  expect((await check(await logOf(9, 'b'))).fault).toContain('first 6');
});

test('over 30 days of restarts, only what was signed after a compromise is disbelieved', async () => {
  const { rootKey } = await domain.ring('lead');
  const saved = [];
  for (let day = 0; day < 30; day++) {
    domain.clock.time += 86_400_000;
    const { signer, certified } = await (await domain.ring('lead')).current();
    const statement = signStatement('firebreak-rating', { day }, signer, certified.chain);
    saved.push({
      time: domain.clock.time,
      signer: verifyStatement('firebreak-rating', statement, rootKey).signer,
    });
  }
  expect(new Set(saved.map(({ signer }) => signer.keyId)).size).toBe(30);
  const revocation = { holder: 'lead', by: 'alice', at: domain.clock.time, since: saved[20].time };
  const revocations = { [holderKeyId(saved[0].signer)]: revocation };
  expect(saved.map(({ signer, time }) => signerFault(signer, time, revocations)?.code)).toEqual([
    ...Array(20).fill(undefined),
    ...Array(10).fill('key_revoked'),
  ]);
  expect(signerFault(saved[0].signer, saved[1].time, undefined)?.code).toBe('bad_certificate');
});
