import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../rules/pattern.ts';
import type { Agent, Policy } from '../../rules/policy/policy.ts';
import { checkSandbox } from '../../sandbox/index.ts';
import { Refusal } from '../../wire/refusal.ts';
import { caution, fault, type Symptom } from './symptom.ts';

const GROUP_AND_OTHERS = 0o077;

export function examineKeys(policy: Policy, home: string): Symptom[] {
  const names =
    existsSync(home) && process.platform !== 'win32'
      ? readdirSync(home, { recursive: true, encoding: 'utf8' })
      : [];
  const isOpen = (path: string): boolean => {
    const file = lstatSync(path, { throwIfNoEntry: false });
    return file?.isFile() === true && (file.mode & GROUP_AND_OTHERS) !== 0;
  };
  const [open, ...more] = names.map((name) => join(home, name)).filter(isOpen);
  const others = more.length > 0 ? ` and ${more.length} more` : '';
  const exposed = [...policy.servers.values()].filter(
    ({ folders, bounds }) => !bounds && folders.some((folder) => isWithin(home, folder)),
  );
  const inProject = isWithin(home, policy.folder);
  return [
    ...(open
      ? [fault('keys', `Other accounts may read ${open}${others}.`, `Run \`chmod -R go= ${home}\`.`)]
      : []),
    ...(inProject
      ? [fault('keys', 'The keys lie in the project, where agents work.', 'Move FIREBREAK_HOME out of it.')]
      : []),
    ...exposed.map(({ name }) =>
      caution(
        'keys',
        `The process of ${name} serves a folder that holds the keys.`,
        'Give it a smaller one, or `sandbox: true`.',
      ),
    ),
  ];
}

export async function examineSandbox({ servers }: Policy): Promise<Symptom[]> {
  try {
    await checkSandbox();
    return [];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const isNeeded = [...servers.values()].some(
      ({ bounds, endpoint }) => bounds && !('builtIn' in endpoint && endpoint.builtIn === 'hook'),
    );
    return [(isNeeded ? fault : caution)('sandbox', error.reason, error.remedy)];
  }
}

/** Where the promise rests on the operator's word. */
export function examineClaims({ agents }: Policy): Symptom[] {
  const named = (fits: (agent: Agent) => boolean): string =>
    [...agents.values()]
      .filter(fits)
      .map(({ name }) => name)
      .join(', ');
  const unconfined = named(({ sandbox }) =>
    [sandbox.reads, sandbox.writes, sandbox.hosts].every((list) => list.length === 0),
  );
  const forgetting = named(({ memory, isLinked }) => memory === 'session' || isLinked);
  return [
    ...(unconfined
      ? [
          caution(
            'claims',
            `With a shell or network of their own, these can act around the gateway and read its keys: ${unconfined}.`,
            'Start them with `firebreak run`, or under another account.',
          ),
        ]
      : []),
    ...(forgetting
      ? [
          caution(
            'claims',
            `\`memory: session\` and \`linked\` are taken on trust for: ${forgetting}.`,
            'Against hostile code, use `firebreak run --fresh session`.',
          ),
        ]
      : []),
  ];
}
