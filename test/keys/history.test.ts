import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { verifyBundle, writeBundle } from '../../src/wire/bundle.ts';
import { holderKeyId } from '../../src/wire/certificate.ts';
import { signCheckpoint, verifyCheckpoint } from '../../src/wire/checkpoint.ts';
import { knownChains } from '../../src/wire/known-chains.ts';
import { Frontier, leafHash } from '../../src/wire/merkle.ts';
import { signerFault } from '../../src/wire/revocation.ts';
import { signStatement, verifyStatement } from '../../src/wire/statement.ts';
import { extendToken, issueToken, readToken } from '../../src/wire/token.ts';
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
  const bundle = (selection, by = exporter, kept = undefined) =>
    Readable.from(writeBundle(checkpoint, read, selection, by, kept)).toArray();
  return {
    rootKey,
    checkpoint,
    read,
    bundle,
    verify: (lines, checks?) => verifyBundle(Readable.from(lines), rootKey, checks),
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

test('a bundle is held against a kept checkpoint, and against revocations', async () => {
  const kept = (await logOf(6)).checkpoint;
  const [grown, cut] = [await logOf(9), await logOf(5)];
  const proven = await grown.bundle({ session: 's1' }, undefined, kept);
  expect(await grown.verify(proven, { kept })).toMatchObject({ ok: true, records: 4 });
  expect((await cut.verify(await cut.bundle({}), { kept })).fault).toContain('has 5 records');
  const rewritten = (await logOf(6, 'b')).checkpoint;
  expect((await grown.verify(proven, { kept: rewritten })).fault).toContain('not proven');

  const key = holderKeyId((await domain.ring('gateway')).certified);
  const revocations = { [key]: { holder: 'gateway', by: 'alice', at: 20, since: 10 } };
  await expect(grown.verify(proven, { revocations })).rejects.toThrow('key_revoked');
  expect((await grown.verify(proven, { revocations, heldSince: 9 })).ok).toBe(true);
});

test("a witness's signature on a checkpoint is passed over, and does not stand in for the gateway's", async () => {
  const { checkpoint, rootKey } = await logOf(3);
  const witness = `— witness.example/w1 ${Buffer.alloc(76, 1).toString('base64')}\n`;
  const read = (note) => verifyCheckpoint({ ...checkpoint, note }, rootKey);
  expect(read(checkpoint.note + witness).size).toBe(3);
  expect(() => read(checkpoint.note.replace(/— .*\n/, witness))).toThrow('bad_signature');
});

test('a key that had retired before a token was made cannot sign a link for it', async () => {
  const keyOf = async (name) => (await domain.ring(name)).current();
  const [retired, itsDay] = [await keyOf('lead'), domain.clock.time];
  domain.clock.time += 2 * 86_400_000;
  const { time } = domain.clock;
  const link = { holder: { name: 'lead', key: holderKeyId(retired.certified) }, time, notAfter: time + 1000 };
  const grant = { audience: 'ops', session: 's', grant: 'root', standsOn: [] };
  const token = issueToken({ ...link, ...grant }, await keyOf('gateway'));
  const read = (key, at) =>
    readToken(
      extendToken(token, { ...link, time: at, narrowing: {}, nonce: 'n' }, key),
      knownChains(key.certified.rootKey),
    );
  expect(() => read(retired, itsDay)).toThrow('older than the one before');
  expect(() => read(retired, time)).toThrow('out of date');
  expect(read(await keyOf('lead'), time).links).toHaveLength(2);
});
