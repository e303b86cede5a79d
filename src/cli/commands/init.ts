import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Project } from '../../gateway/project.ts';
import { provideKeys } from '../../keys/domain.ts';
import type { Party } from '../../wire/certificate.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { starterPolicy } from '../starters.ts';
import { printResult } from '../terminal.ts';

export async function createKeys(options: CommonOptions): Promise<string[]> {
  const { project, policy } = await loadPolicy(options);
  const parties = [
    ...[...policy.principals.keys()].map((name): Party => ({ name, role: 'principal' })),
    ...[...policy.agents.values()]
      .filter(({ partnerRoot }) => partnerRoot === undefined)
      .map(({ name }): Party => ({ name, role: 'agent' })),
  ];
  return provideKeys(project.home.vault, parties, systemEnvironment);
}

export async function init(options: CommonOptions & { readonly starter?: string }): Promise<void> {
  const project = new Project(options.policy);
  const { policyPath } = project;
  const isNew = !existsSync(policyPath);
  if (!isNew && options.starter)
    throw new BadUse(`${policyPath} exists. Move it away, or leave out --starter.`);
  if (isNew) await writeFile(policyPath, await starterPolicy(options.starter), { flag: 'wx' });

  const created = await createKeys(options);
  printResult(options, { policy: policyPath, isNew, home: project.home.folder, created }, ({ home }) =>
    [
      ...(isNew ? [`Wrote a starter policy to ${policyPath}.`] : []),
      created.length > 0 ? `Created keys for ${created.join(', ')} in ${home}.` : `All keys are in ${home}.`,
      'Next: `firebreak pin`, then `firebreak serve`.',
    ].join('\n'),
  );
}
