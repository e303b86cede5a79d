import { execFile } from 'node:child_process';
import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { REPOSITORY, TestProject } from '../support/project.ts';

// Needs git, and npm with its registry.
const INSTALL_MS = 300_000;
const project = new TestProject();
const source = project.path('source');

async function run(folder, program, ...args) {
  try {
    return (await promisify(execFile)(program, args, { cwd: folder, env: project.env })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Installs Firebreak into an empty folder, and gives that folder. */
async function install(name, from) {
  project.write(`${name}/package.json`, '{ "private": true, "type": "module" }');
  await run(project.path(name), 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', from);
  return project.path(name);
}

async function demoIn(folder) {
  return JSON.parse(await run(folder, 'node_modules/.bin/firebreak', 'demo', '--json'));
}

// A copy of the working tree, so that the build which packing starts does not disturb other tests.
beforeAll(async () => {
  const listed = await run(REPOSITORY, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0')) {
    if (file && existsSync(join(REPOSITORY, file))) cpSync(join(REPOSITORY, file), join(source, file));
  }
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  await run(source, 'git', ...author, 'commit', '--message', 'Copy');
  symlinkSync(join(REPOSITORY, 'node_modules'), join(source, 'node_modules'));
});
afterAll(() => project.close());

test(
  'from `npm pack`, the demo runs and a TypeScript user gets the types',
  async () => {
    const tarball = (await run(source, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
    const folder = await install('packed', join(source, tarball));
    expect((await demoIn(folder)).ok).toBe(true);

    project.write(
      'packed/user.ts',
      `import { agentUrl, connect, Refusal, type Session } from 'firebreak';
       export async function start(): Promise<Session> {
         const alice = await connect({ as: 'alice' });
         // @ts-expect-error An intent is named by a string. If the types were lost, this would pass.
         await alice.openSession(1);
         return alice.openSession('release');
       }
       console.log(agentUrl('lead'), Refusal.name);`,
    );
    // Without skipLibCheck, so every published declaration that the SDK reaches must resolve.
    const tsc = join(REPOSITORY, 'node_modules/.bin/tsc');
    const nodeTypes = ['--types', 'node', '--typeRoots', join(REPOSITORY, 'node_modules/@types')];
    await run(folder, tsc, ...nodeTypes, '--strict', '--module', 'nodenext', '--target', 'es2023', 'user.ts');
    expect(await run(folder, process.execPath, 'user.js')).toContain('/a2a/lead/ Refusal');
  },
  INSTALL_MS,
);

test(
  'from a git URL, the demo runs',
  async () => {
    expect((await demoIn(await install('cloned', `git+file://${source}`))).ok).toBe(true);
  },
  INSTALL_MS,
);
