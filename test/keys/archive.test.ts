import { afterAll, beforeAll, expect, test } from 'vitest';
import { withProgress } from '../../src/cli/progress.ts';
import { Sequencer } from '../../src/gateway/audit/sequencer.ts';
import { Ledger } from '../../src/gateway/ledger.ts';
import { loadDataKey } from '../../src/keys/domain.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { openStore } from '../../src/store/open.ts';
import { stubOf } from '../../src/wire/archived.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { TestProject } from '../support/project.ts';

const project = new TestProject();
const { vault, storePath } = new Home(project.home);

async function append(count: number, daysAgo: number) {
  const store = await openStore(storePath);
  const time = Date.now() - daysAgo * 86_400_000;
  const record = (action) =>
    JSON.stringify({ time, kind: 'call', outcome: 'allowed', actor: `day-${daysAgo}`, action });
  const records = Array.from({ length: count }, (_, at) => ({ record: record(`a${at}`), facts: undefined }));
  await store.commit({ expected: new Map(), writes: new Map(), version: 1, records, isUrgent: false });
  const ledger = new Ledger(
    store,
    await loadDataKey(vault, systemEnvironment),
    systemEnvironment,
    console.error,
  );
  const checkpoint = await new Sequencer(
    ledger,
    await KeyRing.load(vault, 'gateway', systemEnvironment),
  ).advance();
  await store.close();
  return JSON.stringify(checkpoint);
}

beforeAll(async () => {
  await project.init('version: 1\nprincipals: { alice: {} }\nagents: {}\nintents: {}\n');
  project.write('kept.json', await append(1003, 60));
  await append(10, 40);
  await append(5, 1);
}, 60_000);

afterAll(() => project.close());

test('old records move to an archive, and the log, kept checkpoints and new proofs still verify', async () => {
  expect(await project.json('audit', 'archive', 'old.jsonl')).toMatchObject({ from: 0, to: 1013 });
  const [log, whole, old, proven] = await Promise.all([
    project.run('audit', 'log'),
    project.json('audit', 'verify', '--checkpoint', 'kept.json'),
    project.json('audit', 'verify', 'old.jsonl'),
    project.run('audit', 'checkpoint', '--from', 'kept.json'),
    project.json('audit', 'export', 'new.jsonl'),
  ]);
  expect(log.stdout.match(/day-\d+/g)).toEqual(Array(5).fill('day-1'));
  expect([whole, old]).toMatchObject([{ ok: true, records: 1018, archived: 1013 }, { records: 1013 }]);

  const { proof, ...checkpoint } = JSON.parse(proven.stdout);
  project.write('next.json', proven.stdout);
  project.write('false.json', JSON.stringify({ ...checkpoint, proof: proof.toReversed() }));
  const results = await Promise.all([
    project.run('audit', 'verify', 'new.jsonl'),
    project.run('audit', 'verify', 'next.json', '--checkpoint', 'kept.json'),
    project.run('audit', 'verify', 'false.json', '--checkpoint', 'kept.json'),
  ]);
  expect(results.map(({ code }) => code)).toEqual([0, 0, 1]);
}, 90_000);

test('a record cannot be hidden or rewritten by making it look archived', async () => {
  const store = await openStore(storePath);
  project.defer(() => store.close());
  const faultWith = async (from, change) => {
    const [{ record }] = await store.scanLog(from, 1);
    await store.expire({ stubs: [change(record)], from });
    const { stdout } = await project.run('audit', 'verify');
    await store.expire({ stubs: [record], from });
    return stdout;
  };
  expect(await faultWith(1013, stubOf)).toContain('Record 1013 was taken out');
  expect(await faultWith(1012, (stub) => stub.replace('"gateway"', '"alice"'))).toContain('does not verify');
  expect(await faultWith(1012, (stub) => stub)).toContain('Verified');
}, 60_000);

test('with no gateway, the log is read from FIREBREAK_STORE, and only with its own data key', async () => {
  const other = new TestProject();
  project.defer(() => other.close());
  await other.init('version: 1\nprincipals: { alice: {} }\nagents: {}\nintents: {}\n');
  other.env.FIREBREAK_STORE = storePath;
  for (const { stderr } of [await other.run('audit', 'verify'), await other.run('serve')])
    expect(stderr).toContain('does not open with this data key');
}, 60_000);

test('the progress bar is drawn once for each percent, and only on a terminal', async () => {
  for (const [isTTY, writes] of [
    [true, 102],
    [false, 0],
  ]) {
    const drawn = [];
    const items = [];
    for await (const item of withProgress(Array(1000).fill(1), 1000, {
      isTTY,
      write: (text) => drawn.push(text),
    }))
      items.push(item);
    expect([items.length, drawn.length]).toEqual([1000, writes]);
  }
});
