import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ask, scriptedAgent } from '../src/cli/demo/scripted-agent.ts';
import { program } from '../src/cli/program.ts';
import { readPolicy } from '../src/rules/policy/read.ts';
import { policyFile } from '../src/rules/policy/schema.ts';
import { freeAddress, REPOSITORY, TestProject } from './support/project.ts';
import { HOST } from './support/rules.ts';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(REPOSITORY, 'docs')).map((name) => `docs/${name}`),
]
  .filter((name) => name.endsWith('.md'))
  .map((name) => ({ name, text: readFileSync(join(REPOSITORY, name), 'utf8') }));
const project = new TestProject();
afterAll(() => project.close());

function blocksOf(text, language) {
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, 'gm'))].map(
    ([, block]) => block,
  );
}

/** The arguments of each `firebreak` command, up to a comment, redirection or `&`. */
function commandsIn(shell) {
  return [...shell.replaceAll('\\\n', ' ').matchAll(/^(?:\w+=\S+ )*\s*firebreak (.*)$/gm)].map(([, line]) => {
    const words = line.match(/"[^"]*"|'[^']*'|\S+/g);
    const end = words.findIndex((word) => /^[#>&|]/.test(word));
    return words.slice(0, end === -1 ? undefined : end).map((word) => word.replace(/^["']|["']$/g, ''));
  });
}

function leavesOf(command) {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);
}

// The commands are only parsed here. What they do has its own tests.
for (const command of leavesOf(program)) command.action(() => undefined).exitOverride();
const faultOf = (args) =>
  program.parseAsync(args, { from: 'user' }).then(
    () => [],
    ({ message }) => `${args.join(' ')}: ${message}`,
  );

test('every command has help with an example, which parses', async () => {
  for (const command of leavesOf(program)) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const [example] = commandsIn(help.split('Example:')[1] ?? '');
    expect(example, command.name()).toBeDefined();
    expect(await faultOf(example)).toEqual([]);
  }
});

describe.each(PAGES)('$name', ({ name, text }) => {
  test('has links that lead somewhere, commands that parse, and policies that fit the schema', async () => {
    const links = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
    const faults = links.filter((path) => !existsSync(join(REPOSITORY, dirname(name), path)));
    for (const args of blocksOf(text, 'sh').flatMap(commandsIn)) faults.push(await faultOf(args));
    for (const block of blocksOf(text, 'yaml')) {
      const written = parse(block, { merge: true });
      if (written.version === 1) {
        faults.push(
          readPolicy({ text: block }, HOST).problems.filter(({ severity }) => severity === 'error'),
        );
      } else if (Object.keys(written).every((key) => key in policyFile.shape)) {
        // A fragment may leave fields out, and may not have a wrong one.
        const { issues = [] } = policyFile.safeParse(written, { reportInput: true }).error ?? {};
        faults.push(
          issues.filter(({ input }) => input !== undefined).map(({ path, message }) => `${path}: ${message}`),
        );
      }
    }
    expect(faults.flat()).toEqual([]);
  });
});

test("the SDK page's code compiles against the built package", async () => {
  const folder = join(REPOSITORY, 'build/docs');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const blocks = blocksOf(PAGES.find(({ name }) => name === 'docs/sdk.md').text, 'ts');
  for (const [index, block] of blocks.entries()) writeFileSync(join(folder, `${index}.ts`), block);
  const compilerOptions = {
    module: 'nodenext',
    strict: true,
    skipLibCheck: true,
    noEmit: true,
    types: ['node'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const compiled = promisify(execFile)(join(REPOSITORY, 'node_modules/.bin/tsc'), ['-p', folder]);
  expect([blocks.length > 0, (await compiled.catch((failure) => failure)).stdout]).toEqual([true, '']);
});

test("the README's commands protect two agents", async () => {
  let steps = PAGES[0].text.split('## Protect two A2A agents')[1].split('\n## ')[0];
  let wayOut: string;
  const scripts = {
    editor: async (text) => `Edited: ${await ask(`${wayOut}/a2a/researcher/`, text)}`,
    researcher: async (text) => `facts for "${text}"`,
  };
  for (const [index, [name, script]] of Object.entries(scripts).entries()) {
    const { url } = await project.host((at) => scriptedAgent(name, at, script));
    steps = steps
      .replace(`http://127.0.0.1:510${index + 1}`, url)
      .replace(`http://127.0.0.1:410${index + 1}`, await freeAddress());
  }
  project.write('firebreak.yaml', blocksOf(steps, 'yaml')[0]);
  let printed: string;
  for (const args of blocksOf(steps, 'sh').flatMap(commandsIn)) {
    if (['sidecar', 'serve'].includes(args[0])) {
      const { url } = await project.start(...args);
      wayOut ??= url;
    } else {
      printed = (await project.run(...args)).stdout;
    }
  }
  expect(printed).toBe('Edited: facts for "A paragraph on owls"\n');
});
