import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HOST, lockOf } from '../../../test/support/rules.ts';
import { asMermaid, asSarif } from '../../cli/blast/formats.ts';
import { requirePolicy } from '../policy/read.ts';
import { BlastRadius, reportOf } from './blast.ts';
import { widenings } from './compare.ts';
import { describeFinding, describePath } from './describe.ts';

const POLICY = readFileSync(new URL('../../../test/support/editorial.yaml', import.meta.url), 'utf8');
const TOOLS = ['files.read_text_file', 'files.write_file', 'web.search', 'deploy.release'];
const lock = lockOf(['researcher', 'writer', 'tester', ...TOOLS]);

function policyWith(...changes) {
  const text = changes.reduce((written, [from, to]) => {
    expect(written).toContain(from);
    return written.replace(from, () => to);
  }, POLICY);
  return requirePolicy({ text, lock }, HOST);
}

function blastOf(name, policy = policyWith()) {
  return reportOf(new BlastRadius(policy).of(policy.agents.get(name)));
}

const lines = ({ findings }) =>
  findings.map((each) => `${describeFinding(each)} | ${describePath(each.path)}`);

test('a researcher reaches the drafts through the writer, and neither the lead nor the deploy tool', () => {
  const blast = blastOf('researcher');
  expect(blast.intents).toMatchObject([{ name: 'digest', topology: 'lead and workers' }]);
  expect(lines(blast).filter((line) => !line.includes('sends'))).toEqual([
    'researcher reads web (public) with web.search | ',
    'writer changes files /srv/site/drafts/** with files.write_file, within { path: /srv/site/drafts/**, content: any }' +
      ' | researcher ─reply→ a reference ─reference→ writer',
  ]);
});

test('a tester steers the lead by no more than its verdict, and gets customer data only as a reference', () => {
  expect(lines(blastOf('tester'))).toEqual(
    expect.arrayContaining([
      'tester steers lead, through the contract verdict (161 bits) | ',
      'tester reads files /srv/site/customers/** (confidential [pii]) with files.read_text_file, unread, by reference | ',
    ]),
  );
  expect(blastOf('tester').findings.filter(({ kind }) => kind === 'change')).toEqual([]);
});

test('a lead that reads low-trust text falls with the researcher, and then deploys only with an approval', () => {
  const policy = policyWith(['    memory: session\n    calls:', '    minInputTrust: low\n    calls:']);
  expect(lines(blastOf('researcher', policy))).toContainEqual(
    expect.stringMatching(
      /lead changes deploy .* only with an approval \| researcher ─reply→ lead ─memory→ lead/,
    ),
  );
});

test("a path's characters stay text in Mermaid and SARIF", () => {
  const odd = '/srv/site/a"]; click n0 href [x](y) {0}/**';
  const blast = blastOf('tester', policyWith(['/srv/site/customers/**', JSON.stringify(odd)]));
  expect(asMermaid(blast)).toContain('a#34;#93;#59; click n0 href #91;x#93;');
  const [{ results }] = asSarif([blast], { file: 'a b.yaml', lineOf: () => 1 }).runs;
  expect(results.map(({ message }) => message.text).join()).toContain('\\[x\\](y) {{0}}');
});

describe('a change', () => {
  test.each([
    ['{ path: /srv/site/drafts/**, content: any }', '{}', /writer changes files .*approval/],
    ['deploy.release: { commit: $commit }', 'deploy.release: { commit: any }', /lead changes deploy/],
    ['{ passed: true, commit: $commit }', '{ passed: true }', /lead changes deploy/],
    ['commit: git-sha }', 'commit: git-sha, note: sha256 }', /tester steers lead/],
    ['changes: 100', 'changes: 101', /`changes` rises from 100 to 101/],
    [
      'tier: confidential, tags: [pii]',
      'tier: confidential',
      /was confidential \[pii\], and is now confidential/,
    ],
    [
      '    trust: medium\n    a2a',
      '    trust: medium\n    clearance: { tier: secret, tags: [pii] }\n    a2a',
      /tester reads .*customers/,
    ],
    ['127.0.0.1:4200', '127.0.0.1:4999', /address.* of deploy/],
  ])('from %j to %j widens', (from, to, expected) => {
    expect(
      widenings(policyWith(), policyWith([from, to]))
        .map(({ what }) => what)
        .join('\n'),
    ).toMatch(expected);
  });

  test.each([
    ['{ path: /srv/site/drafts/**, content', '{ path: /srv/site/drafts/today/**, content'],
    ['      - writer\n', ''],
    ['approves: true', 'approves: false'],
    ['changes: 100', 'changes: 99'],
    ['ttl: 8h', 'ttl: 480m'],
  ])('from %j to %j does not', (from, to) => {
    expect(widenings(policyWith(), policyWith([from, to]))).toEqual([]);
  });
});

describe('beyond calls and tools', () => {
  const MESH = `
version: 1
principals: { alice: { opens: [gather, publish] } }
contracts: { size: { is: [s, m, l], count: { min: 0, max: 9 } } }
agents:
  chief: { trust: high, memory: session, calls: [scout, clerk, sorter: { takes: size }] }
  scout: { trust: low, memory: session, uses: [crm.find] }
  clerk: { trust: low, memory: session, uses: [site.post] }
  sorter: { trust: low, memory: session }
  poster: { trust: low, memory: session, uses: [site.post] }
servers:
  crm: { url: "http://crm", trust: low, tier: internal, operations: { find: read } }
  site: { url: "http://site", trust: low, minCallerTrust: low, tier: internal }
intents:
  gather:
    input: { trust: high, tier: public }
    lead: chief
    agents: [scout, clerk, sorter, poster]
    uses: [crm.find]
    caps: { depth: 1 }
  publish: { input: { trust: high, tier: public }, lead: poster, uses: [site.post] }
`;
  const meshWith = (...changes) =>
    requirePolicy(
      {
        text: changes.reduce((text, [from, to]) => text.replace(from, to), MESH),
        lock: lockOf(['crm.find', 'site.post']),
      },
      HOST,
    );
  const has = (agent, fields) => [`  ${agent}: { trust: low,`, `  ${agent}: { ${fields}, trust: low,`];
  const remembers = ['poster: { trust: low, memory: session', 'poster: { trust: low'];
  const ofScout = (...changes) => lines(blastOf('scout', meshWith(...changes))).join('\n');
  const writes = has('scout', 'board: { writes: [notes/] }');

  test('an entry carries an injection, and a secret, to its readers in another intent', () => {
    const found = ofScout(writes, has('poster', 'board: { reads: [notes/today/] }'));
    expect(found).toContain(
      'poster changes site with site.post | scout ─write→ the blackboard notes/ ─read→ poster',
    );
    expect(found).toContain('poster sends internal data to site');
    expect(ofScout(writes, has('poster', 'board: { reads: [plans/] }'))).not.toContain('poster');
    expect(ofScout(writes, has('poster', 'minInputTrust: high, board: { reads: [notes/] }'))).not.toContain(
      'poster',
    );
  });

  test('a handoff reaches those in its session that accept it', () => {
    const pathTo = (reads) => {
      const { findings } = blastOf('scout', meshWith(has('clerk', `board: { reads: [${reads}] }`)));
      return describePath(findings.find(({ by }) => by === 'clerk').path);
    };
    expect(pathTo('handoffs/scout/')).toBe('scout ─handoff→ clerk');
    expect(pathTo('handoffs/sorter/')).not.toContain('handoff');
  });

  test('data mail goes past the cap on depth, and memory takes it into another intent', () => {
    const mails = has('scout', 'calls: [poster]');
    expect(ofScout(mails, remembers)).toContain('poster changes site with site.post | scout ─mail→ poster');
    expect(ofScout(mails)).not.toContain('poster changes');
  });

  test('shared memory takes a secret into another intent', () => {
    const called = ['calls: [scout,', 'calls: [poster, scout,'];
    const leaks = (...changes) => lines(blastOf('poster', meshWith(called, ...changes))).join('\n');
    expect(leaks(remembers)).toContain('poster sends internal data to site');
    expect(leaks()).not.toContain('sends');
  });

  test('no contract holds back a conversation that is handed on in one process', () => {
    const embedded = ['servers:', 'servers:\n  own: { functions: { f: read }, trust: low, tier: public }'];
    const through = (...changes) =>
      blastOf('chief', meshWith(...changes)).findings.find(({ target }) => target === 'sorter').through?.way;
    expect([through(), through(embedded)]).toEqual(['contract', undefined]);
  });

  test.each([
    ['[s, m, l]', '[s, m, l, xl]', true],
    ['min: 0, max: 9', 'min: 100, max: 109', true],
    [...writes, true],
    [...has('scout', 'webhooks: ["https://hooks.example.com/"]'), true],
    [...has('scout', 'a2a: "http://elsewhere"'), true],
    ['[s, m, l]', '[s, m]', false],
    ['min: 0, max: 9', 'min: 1, max: 5', false],
  ])('from %j to %j widens: %j', (from, to, isWider) => {
    expect(widenings(meshWith(), meshWith([from, to])).length > 0).toBe(isWider);
  });
});
