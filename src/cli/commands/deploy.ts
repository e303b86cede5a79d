import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { GATEWAY } from '../../wire/certificate.ts';
import { APPARMOR, APPARMOR_PROFILE } from '../deploy/apparmor.ts';
import { defaultDeny, networkOf } from '../deploy/network.ts';
import { type DeployOptions, type Plan, planDeployment } from '../deploy/plan.ts';
import { vaultPolicy } from '../deploy/vault-policy.ts';
import { workloadOf } from '../deploy/workloads.ts';
import type { CommonOptions } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { printResult } from '../terminal.ts';

/** Kubernetes reads YAML 1.1, in which `no` and `on` are not text unless quoted. */
const YAML = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

export async function deploy(folder: string, options: CommonOptions & DeployOptions): Promise<void> {
  const plan = planDeployment((await loadPolicy(options)).policy, options);
  mkdirSync(folder, { recursive: true });
  const files = [...filesOf(plan)].map(([name, text]) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  });
  printResult(options, { files }, () => files.map((file) => `Wrote ${file}.`).join('\n'));
}

function* filesOf(plan: Plan): Generator<[name: string, text: string]> {
  // The network policies come first, so that no pod starts without them.
  const objects = [
    defaultDeny(plan),
    ...plan.pods.flatMap((pod) => networkOf(plan, pod)),
    ...plan.pods.flatMap((pod) => workloadOf(plan, pod)),
  ];
  yield ['agents.yaml', objects.map((object) => stringify(object, YAML)).join('---\n')];
  yield [APPARMOR_PROFILE, APPARMOR];
  if (!plan.vault) return;
  for (const holder of [GATEWAY.name, ...plan.pods.map(({ agent }) => agent.name)]) {
    yield [`${holder}.hcl`, vaultPolicy(plan.vault, holder)];
  }
}
