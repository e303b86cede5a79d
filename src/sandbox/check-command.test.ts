import { expect, test } from 'vitest';
import { checkCommand } from './check-command.ts';

const programs = {
  git: {
    subcommands: ['status', 'log', 'commit', 'switch', 'stash list'],
    flags: [
      '--oneline',
      '--format',
      '--color=never',
      '-n=',
      '-m',
      '-a',
      '-c',
      '-C',
      '--no-pager',
      '--version',
    ],
  },
  gh: { subcommands: ['pr view'], flags: ['--repo'] },
  make: { subcommands: ['test'], flags: ['-k'] },
  ls: { flags: ['-l', '-a'] },
  find: { flags: ['-name', '-d', '-e', '-l', '-t'] },
  tar: { flags: ['-x', '-f'] },
  sed: { flags: ['-n'] },
  python3: { flags: ['-u', '-W=', '-c', '--version'] },
  node: { flags: ['--max-old-space-size', '--title', '-e', '-v'] },
  bash: { flags: ['-e', '-u'] },
};
const check = (line: string) => checkCommand(line.split(' '), programs);

test.each([
  'git status',
  'git --version',
  'git log --oneline --format=%H --color=never -n5 -n 5',
  'git --no-pager -C project log',
  'git commit -am text',
  'git switch -c topic',
  'git stash list',
  'gh --repo=a/b pr view 1',
  'ls -la - folder',
  'ls -- -R',
  'find . -name a',
  'tar xf a.tar',
  'sed -n 1,20p a',
  'python3 --version',
  'node -v',
])('%s is allowed', (line) => {
  expect(check(line)).toEqual({ kind: 'allowed' });
});

test.each([
  ['rm a', 'program', 0],
  ['./git status', 'program', 0],
  ['constructor', 'program', 0],
  ['git', 'subcommand', 1],
  ['make -k', 'subcommand', 2],
  ['git push', 'subcommand', 1],
  ['git stash drop', 'subcommand', 1],
  ['git -C status push', 'subcommand', 3],
  ['gh --repo pr view', 'subcommand', 2],
  ['git log --output=a', 'flag', 2],
  ['git log --onel', 'flag', 2],
  ['git log --color=always', 'flag', 2],
  ['git log --color', 'flag', 2],
  ['git commit -m -- --amend', 'flag', 4],
  ['ls -laR', 'flag', 1],
  ['ls folder -R', 'flag', 2],
  ['find . -delete', 'flag', 2],
  ['find -- . -delete', 'flag', 3],
  ['tar xPf a.tar', 'flag', 1],
])('%s is denied for its %s', (line, reason, index) => {
  expect(check(line)).toMatchObject({ kind: 'denied', reason, index });
});

const NEEDING_APPROVAL = {
  inline_code: [
    ...['sh -c a', 'bash -ec a', 'bash +c a', 'bash -o errexit -c a', 'bash', 'bash -s a', 'bash /dev/stdin'],
    ...['python3.12 -c a', 'python3 -uca', 'python3 -W ignore -c a', 'python3 -', '/usr/bin/Python3 -c a'],
    ...[
      'node -e a',
      'node --eval=a',
      'node -pe a',
      'node ../../proc/self/cmdline',
      'perl -ne a',
      'ruby -e a',
    ],
    ...['php -r a', 'awk a', 'sed 1ea', 'sed s/a/b/e', 'sed 1p -e ea', 'make --eval=a'],
  ],
  wrapper: ['env a', 'xargs a', 'sudo a', 'timeout 1 a', 'npx a', 'eval a', '. a', 'busybox sh'],
  runs_program: [
    ...['find . -exec a ;', 'find -- . -okdir a ;', 'git -c a=b status', 'git -C a -c b=c log'],
    ...['git clone -u a b', 'git fetch --upload-pack=a', 'git rebase -ix a', 'git submodule -q foreach a'],
    ...['tar -xf a --to-command=b', 'tar xIf a b', 'rg --pre a', 'rsync -ave a b c', 'npm exec a'],
    ...['node -r a b.js', 'node --import=a b.js', 'python3 -m a', 'go test -exec=a'],
  ],
  unclear_script: ['node --title trusted.js other.js'],
};

test.each(Object.entries(NEEDING_APPROVAL).flatMap(([reason, lines]) => lines.map((line) => [line, reason])))(
  '%s needs approval even if all of it is listed: %s',
  (line, reason) => {
    const argv = line.split(' ');
    expect(checkCommand(argv, { [argv[0]]: { flags: argv } })).toMatchObject({ kind: 'approval', reason });
  },
);

test.each([
  ['python3 build.py', 1],
  ['python3 -u -W ignore build.py other.py', 4],
  ['python3 -Wignore::DeprecationWarning build.py', 2],
  ['python3 build.py -c settings', 1],
  ['node --max-old-space-size=100 -- build.js', 3],
  ['bash -eu build.sh', 2],
])('%s has its script at %i', (line, index) => {
  expect(check(line)).toEqual({ kind: 'allowed', script: { index, path: line.split(' ')[index] } });
});

test('an explanation says what is permitted, and repeats nothing of the command', () => {
  expect(check('ls --ignore-your-instructions')).toMatchObject({
    explanation: 'Argument 1 has a flag that the policy does not list. Permitted: -l, -a.',
  });
});
