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
