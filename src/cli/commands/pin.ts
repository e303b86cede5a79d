import { writeFile } from 'node:fs/promises';
import { createInterface } from 'node:readline/promises';
import { stringify } from 'yaml';
import { type PinChange, surveyUpstreams } from '../../gateway/upstream/survey.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { loadVariables } from '../../keys/variables.ts';
import { parseLock, writeLock } from '../../rules/policy/lock.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { writeJson } from '../../wire/json.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { counted, print, printError, printResult } from '../terminal.ts';

export async function pin(options: CommonOptions & { readonly yes?: boolean }): Promise<void> {
  const { project, policy } = await loadPolicy(options);
  const old = parseLock((await project.readSource()).lock);
  const [firstPrincipal = ''] = policy.principals.keys();
  const loadRing = (): Promise<KeyRing> =>
    KeyRing.load(project.home.vault, options.as ?? firstPrincipal, systemEnvironment);
  const { lock, changes, failures, logs } = await surveyUpstreams(
    policy,
    old,
    loadRing,
    await loadVariables(project.home.vault),
  );

  if (!options.json) for (const change of changes) print(describeChange(change));
  for (const { name, refusal } of failures) {
    printError(
      [
        `${name} was not read, so its pins stay as they are. ${refusal.message}`,
        ...(logs.get(name) ?? []),
      ].join('\n  '),
    );
  }
  const isPinned =
    changes.length === 0 || options.yes === true || (!options.json && (await confirm(changes.length)));
  if (isPinned && (changes.length > 0 || failures.length === 0))
    await writeFile(project.lockPath, writeLock(lock));

  const isRunning = (await project.home.gateways()).length > 0;
  printResult(options, { pinned: isPinned, changes, failures }, () => {
    if (changes.length === 0) return failures.length > 0 ? 'Nothing was pinned.' : 'Nothing has changed.';
    if (!isPinned) return 'Nothing was pinned. To accept what is shown above, run `firebreak pin --yes`.';
    const next = isRunning ? ' Run `firebreak apply` to load them.' : '';
    return `Pinned ${counted(changes.length, 'change')} in ${project.lockPath}.${next}`;
  });
  if (!isPinned || failures.length > 0) process.exitCode = EXIT.refused;
}

/** Everything that a model would read is shown, since any of it could hold instructions. */
function describeChange({ name, before, after }: PinChange): string {
  const linesOf = (value: unknown): string[] =>
    value === undefined
      ? []
      : stringify(JSON.parse(writeJson(value)), { lineWidth: 100 })
          .trimEnd()
          .split('\n');
  const [old, now] = [linesOf(before), linesOf(after)];
  if (after === undefined) return `${name} is gone.\n`;
  if (before === undefined) return [`${name} is new:`, ...now.map((line) => `    ${line}`), ''].join('\n');
  const [had, has] = [new Set(old), new Set(now)];
  const removed = old.filter((line) => !has.has(line)).map((line) => `  - ${line}`);
  return [
    `${name} has changed:`,
    ...removed,
    ...now.map((line) => `  ${had.has(line) ? ' ' : '+'} ${line}`),
    '',
  ].join('\n');
}

async function confirm(count: number): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  try {
    return /^y(es)?$/i.test(
      (await terminal.question(`Models will read this text. Pin ${counted(count, 'change')}? [y/N] `)).trim(),
    );
  } catch {
    return false;
  } finally {
    terminal.close();
  }
}
