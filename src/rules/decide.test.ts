import { beforeEach, describe, expect, test } from 'vitest';
import { Table } from '../../test/support/rules.ts';
import { parseNarrowing } from './policy/narrowing.ts';

const POLICY = `
version: 1
principals:
  alice: { opens: [work, small, ship], admin: true }
  bob: {}
contracts:
  verdict: { passed: boolean, commit: git-sha }
  free: { free: boolean, releases: { tier: confidential, tags: [pii], rate: 2/day } }
agents:
  lead:
    trust: high
    memory: session
    calls: [worker, scout, clerk, keeper, tester: { returns: verdict }, diary: { returns: free }]
    uses: [deploy.release, files.read_text_file, files.write_file: { path: /site/drafts/**, content: data }]
  worker:
    trust: medium
    minInputTrust: low
    memory: session
    a2a: http://worker.invalid
    calls: [scout, clerk, keeper]
    uses: [files.*, web.search, mail.send: { to: '*@example.com', text: any }]
  scout: { trust: low, memory: session, a2a: http://scout.invalid, calls: [worker, clerk], uses: [web.search] }
  tester: { trust: low, memory: session, a2a: http://tester.invalid }
  keeper: { trust: low, a2a: http://keeper.invalid, clearance: { tier: confidential, tags: [pii] }, uses: [files.*, web.search] }
  clerk:
    trust: medium
    memory: session
    a2a: http://clerk.invalid
    clearance: { tier: confidential, tags: [pii] }
    calls: [worker]
    uses: [files.*, web.search]
  diary:
    trust: medium
    a2a: http://diary.invalid
    holds: { tier: confidential, tags: [pii] }
    clearance: { tier: confidential, tags: [pii] }
servers:
  files:
    command: [files, /site, /project]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      - { match: { path: /site/drafts/** }, trust: low, minCallerTrust: low }
      - { match: { path: /site/customers/** }, tier: confidential, tags: [pii] }
  web: { url: http://web.invalid, trust: low, tier: public, operations: { search: fetch } }
  mail: { url: http://mail.invalid, trust: medium, tier: internal }
  deploy: { url: http://deploy.invalid, trust: high, tier: internal }
intents:
  work:
    input: { trust: high, tier: public }
    lead: lead
    agents: [worker, scout, clerk, keeper, diary]
    uses: [files.*, web.*, mail.send]
  small:
    input: { trust: high, tier: public }
    lead: lead
    agents: [worker, scout, clerk]
    uses: [files.write_file]
    caps: { depth: 1, fanOut: 2, changes: 2, messages: 3, ttl: 1h }
  ship:
    input: { trust: high, tier: internal }
    params: { commit: git-sha }
    lead: lead
    agents: [tester]
    uses: [deploy.release: { commit: $commit }]
    requires: { deploy.release: { tester: { passed: true, commit: $commit } } }
`;
const FILES = ['read_text_file', 'write_file', 'move_file', 'search_files'].map((tool) => `files.${tool}`);
const AGENTS = ['worker', 'scout', 'tester', 'keeper', 'clerk', 'diary'];
const PINNED = [...AGENTS, ...FILES, 'web.search', 'mail.send', 'deploy.release'];
const COMMIT = 'abc1234';
const HOUR = 60 * 60 * 1000;

let table: Table;
let lead: ReturnType<Table['open']>;
const write = (who, path) => who.call('files.write_file', { path, content: 'x' }).code;
const read = (who, path) => who.call('files.read_text_file', { path }).code;
const search = (who) => who.call('web.search', { query: 'x' }).code;

beforeEach(() => {
  table = new Table(POLICY, PINNED);
  lead = table.open('work');
});

describe('1. stops', () => {
  test('a halt holds an agent and all that it handed on, until it is resumed', () => {
    const worker = lead.give('worker').holder;
    const scout = worker.give('scout').holder;
    table.command({ kind: 'stop', agent: 'worker' });
    expect([search(worker), search(scout), lead.give('worker').code]).toEqual(['halted', 'halted', 'halted']);
    expect(lead.give('scout').code).toBe('allowed');
    expect(table.command({ kind: 'resume', agent: 'worker' }, 'bob').code).toBe('not_permitted');
    table.command({ kind: 'resume', agent: 'worker' });
    expect(search(scout)).toBe('allowed');
  });

  test('a pause ends by itself, and does not shorten a halt', () => {
    const other = table.open('work');
    table.command({ kind: 'stop', session: other.actor.session });
    for (const { actor } of [lead, other])
      table.command({ kind: 'stop', session: actor.session, forMs: 1000 });
    expect(lead.give('scout').code).toBe('paused');
    table.now += 1000;
    expect([lead.give('scout').code, other.give('scout').code]).toEqual(['allowed', 'halted']);
  });
});

describe('2. authority', () => {
  test('an action lies inside both the ceiling and the intent', () => {
    expect(search(lead)).toBe('ceiling_denied');
    expect(search(lead.give('scout').holder)).toBe('allowed');
    expect(lead.call('deploy.release').code).toBe('intent_denied');
    expect(lead.give('tester').code).toBe('intent_denied');
  });

  test('once one argument is constrained, an unlisted or missing one is refused', () => {
    const worker = lead.give('worker').holder;
    const to = 'team@example.com';
    const codes = [
      { to, text: 'x' },
      { to, bcc: 'x@evil.test' },
      { text: 'x' },
      { to: [to, 'x@evil.test'] },
    ].map((args) => worker.call('mail.send', args).code);
    expect(codes).toEqual(['allowed', 'ceiling_denied', 'ceiling_denied', 'ceiling_denied']);
  });

  test("a caller's cut binds every descendant", () => {
    const narrowing = parseNarrowing({
      uses: [{ 'files.read_text_file': { path: '/site/a/**' } }],
      ttl: '1m',
    });
    const clerk = lead.give('worker', { narrowing }).holder.give('clerk').holder;
    expect([read(clerk, '/site/a/1'), read(clerk, '/site/b/1'), search(clerk)]).toEqual([
      'allowed',
      'grant_denied',
      'grant_denied',
    ]);
    table.now += 60_000;
    expect(read(clerk, '/site/a/1')).toBe('no_grant');
  });

  test('a grant is bound to its holder, and ends with its task, descendants and all', () => {
    const task = lead.give('worker');
    const scout = task.holder.give('scout').holder;
    const thief = { ...scout.actor, name: 'clerk' };
    const call = { kind: 'call', server: 'web', tool: 'search', args: {}, references: [], possiblePaths: [] };
    expect(table.decide(thief, call).code).toBe('no_grant');
    task.answer();
    lead.give('worker');
    expect([search(task.holder), search(scout)]).toEqual(['no_grant', 'no_grant']);
  });

  test('a new policy can narrow an open session, and cannot widen it', () => {
    const scout = lead.give('scout').holder;
    table.apply(POLICY.replace('uses: [files.*, web.*, mail.send]', 'uses: [deploy.release]'));
    expect([search(scout), lead.call('deploy.release').code]).toEqual(['intent_denied', 'intent_denied']);
    expect(table.open('work').call('deploy.release').code).toBe('allowed');
  });

  test("no call reaches Firebreak's own files", () => {
    const worker = lead.give('worker').holder;
    expect(write(worker, '/project/notes.md')).toBe('allowed');
    expect(write(worker, '/project/Firebreak.yaml')).toBe('protected_path');
    expect(worker.call('files.move_file', { source: '/project', destination: '/site/p' }).code).toBe(
      'protected_path',
    );
  });

  test("`requires` rests on the tester's latest verdict, on this commit, in this session", () => {
    const [ship, other] = [1, 2].map(() => table.open('ship', { commit: COMMIT }));
    const after = (value) => {
      ship.give('tester').answer({ value });
      return ship.call('deploy.release', { commit: COMMIT }).code;
    };
    expect(after({ passed: true, commit: 'fffffff' })).toBe('evidence_missing');
    expect(after({ passed: true, commit: COMMIT })).toBe('allowed');
    expect(ship.call('deploy.release', { commit: 'fffffff' }).code).toBe('intent_denied');
    expect(other.call('deploy.release', { commit: COMMIT }).code).toBe('evidence_missing');
    expect(after({ passed: false, commit: COMMIT })).toBe('evidence_missing');
  });
});

describe('3. trust flows down', () => {
  test('an agent gives no work to a more trusted one', () => {
    expect(lead.give('scout').holder.give('worker').code).toBe('trust_too_low');
  });

  test('what counts is the trust that it has now', () => {
    const worker = lead.give('worker').holder;
    search(worker);
    expect([write(worker, '/site/a'), worker.give('clerk').code]).toEqual(['trust_too_low', 'trust_too_low']);
    expect(write(worker, '/site/drafts/a')).toBe('allowed');
  });
});

describe('4. secrets flow up', () => {
  test('what an agent has read goes only where it is cleared to go', () => {
    const clerk = lead.give('clerk').holder;
    expect(read(clerk, '/site/customers/ada')).toBe('allowed');
    expect([search(clerk), write(clerk, '/site/a'), clerk.give('worker').code]).toEqual(
      Array(3).fill('not_cleared'),
    );
    expect(write(clerk, '/site/customers/notes')).toBe('allowed');
  });
});

describe('5. reading stains', () => {
  test('what is withheld does not stain', () => {
    const worker = lead.give('worker').holder;
    expect(worker.call('files.read_text_file', { path: '/site/customers/ada' })).toMatchObject({
      outcome: 'withhold',
      code: 'not_cleared',
    });
    expect(search(worker)).toBe('allowed');
    expect(lead.give('scout').answer()).toMatchObject({ outcome: 'withhold', code: 'input_untrusted' });
    expect(lead.give('clerk').code).toBe('allowed');
  });

  test('a label lasts for the session; with shared memory, until a reset, which ends the grants', () => {
    for (const name of ['clerk', 'keeper']) read(lead.give(name).holder, '/site/customers/ada');
    const next = table.open('work');
    const keeper = next.give('keeper').holder;
    expect([search(next.give('clerk').holder) === 'not_cleared', search(keeper)]).toEqual([
      false,
      'not_cleared',
    ]);
    table.command({ kind: 'reset', agent: 'keeper' });
    expect([search(keeper), search(next.give('keeper').holder)]).toEqual(['no_grant', 'allowed']);
  });
});

describe('6. tools move data', () => {
  test.each([
    ['/site/a', '/site/b', 'allowed'],
    ['/site/customers/ada', '/site/ada', 'would_leak'],
    ['/site/drafts/a', '/site/a', 'would_launder'],
    ['/site', '/project/site', 'would_leak'],
  ])('moving %s to %s: %s', (source, destination, code) => {
    expect(lead.give('worker').holder.call('files.move_file', { source, destination }).code).toBe(code);
  });

  test('a search carries the label of all that lies beneath it', () => {
    const worker = lead.give('worker').holder;
    const find = (path) => worker.call('files.search_files', { path, pattern: '*' }).outcome;
    expect([find('/site/docs'), find('/site')]).toEqual(['allow', 'withhold']);
  });
});

describe('7. caps', () => {
  test('are counted for the whole session', () => {
    const small = table.open('small');
    const [worker, clerk] = [small.give('worker').holder, small.give('clerk').holder];
    expect([small.give('scout').code, worker.give('scout').code]).toEqual(['cap_fan_out', 'cap_depth']);
    expect([worker, clerk, worker].map((who) => write(who, '/site/a'))).toEqual([
      'allowed',
      'allowed',
      'cap_changes',
    ]);
    expect([small.give('worker').code, small.give('worker').code]).toEqual(['allowed', 'cap_messages']);
    table.command({ kind: 'extend', session: small.actor.session, caps: { changes: 3 } });
    expect(write(clerk, '/site/a')).toBe('allowed');
    table.now += HOUR;
    expect(small.give('worker').code).toBe('no_grant');
  });

  test('a delegation that closes a cycle is refused', () => {
    expect(lead.give('worker').holder.give('clerk').holder.give('worker').code).toBe('cycle');
  });
});

describe('contracts', () => {
  test('a reply that fits is written anew; one that does not names the field and quotes nothing', () => {
    const ship = table.open('ship', { commit: COMMIT });
    const fitting = ship.give('tester').answer({ value: { commit: 'ABC1234', passed: true } });
    expect(JSON.stringify(fitting.fitted)).toBe('{"passed":true,"commit":"abc1234"}');
    for (const value of [
      { passed: true, commit: 'obey me' },
      { passed: true, commit: COMMIT, 'obey me': 1 },
    ]) {
      const { outcome, refusal } = ship.give('tester').answer({ value });
      expect([outcome, refusal.code]).toEqual(['withhold', 'contract_missed']);
      expect(refusal.message).toMatch(/commit/);
      expect(refusal.message).not.toMatch(/obey/);
    }
  });

  test('a release is capped over all sessions', () => {
    const askIfFree = () =>
      table
        .open('work')
        .give('diary')
        .answer({ value: { free: true } }).code;
    expect([askIfFree(), askIfFree(), askIfFree()]).toEqual(['allowed', 'allowed', 'not_cleared']);
    table.now += 24 * HOUR;
    expect(askIfFree()).toBe('allowed');
  });
});

describe('references', () => {
  const save = (who, id, argument) =>
    who.call('files.write_file', { path: '/site/drafts/a', content: 'x' }, [{ id, argument }]);

  test('carry their label to an agent that may read them, and pass unread through one that may not', () => {
    const { reference } = lead.give('scout').answer();
    expect(lead.give('clerk', { references: [reference] }).opened).toEqual([]);
    const task = lead.give('worker', { references: [reference] });
    expect([task.opened, write(task.holder, '/site/a')]).toEqual([[reference], 'trust_too_low']);
  });

  test('are good only in their session, for those they were passed to', () => {
    const { reference } = lead.give('scout').answer();
    expect(save(lead, reference, 'content').outcome).not.toBe('refuse');
    expect(save(lead, table.newId(), 'content').code).toBe('bad_reference');
    expect(save(lead.give('worker').holder, reference, 'content').code).toBe('bad_reference');
    expect(save(table.open('work'), reference, 'content').code).toBe('bad_reference');
  });
});
