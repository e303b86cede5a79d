import { gatewayAddresses } from '../../client/connection.ts';
import { Project } from '../../gateway/project.ts';
import { surveyUpstreams } from '../../gateway/upstream/survey.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { loadVariables } from '../../keys/variables.ts';
import { parseLock } from '../../rules/policy/lock.ts';
import { requirePolicy } from '../../rules/policy/read.ts';
import { httpClient } from '../../transport/http-client.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { examineClaims, examineKeys, examineSandbox } from '../doctor/machine.ts';
import { caution, fault, type Symptom } from '../doctor/symptom.ts';
import { examineAgent, examineGateway, examineServer } from '../doctor/upstreams.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { counted, printResult } from '../terminal.ts';

export async function doctor(options: CommonOptions): Promise<void> {
  const project = new Project(options.policy);
  const { home } = project;
  const [source, host] = [await project.readSource(), project.host()];
  const policy = requirePolicy(source, host);
  const variables = await loadVariables(home.vault);
  const [principal = ''] = policy.principals.keys();
  const loadRing = (): Promise<KeyRing> =>
    KeyRing.load(home.vault, options.as ?? principal, systemEnvironment);
  const { changes, failures } = await surveyUpstreams(policy, parseLock(source.lock), loadRing, variables);
  const gateways = options.gateway
    ? gatewayAddresses(options.gateway)
    : (await home.gateways()).map(({ url }) => url);

  const { send, close } = httpClient();
  const reached = <T extends { name: string }>(all: ReadonlyMap<string, T>): T[] =>
    [...all.values()].filter(({ name }) => !failures.some((failure) => failure.name === name));
  const examined = await Promise.all([
    ...reached(policy.agents).map((agent) => examineAgent(send, agent)),
    ...reached(policy.servers).map((server) => examineServer(send, server, variables)),
    ...gateways.map((url) => examineGateway(send, url)),
    examineSandbox(policy),
  ]).finally(close);

  const symptoms: Symptom[] = [
    ...examined.flat(),
    ...changes.map(({ name }) =>
      fault('drift', `${name} differs from the lock file.`, 'Review it with `firebreak pin`.'),
    ),
    ...failures.map(({ name, refusal }) =>
      caution('reach', `${name} could not be examined. ${refusal.reason}`, refusal.remedy),
    ),
    ...examineKeys(policy, host.canonicalPath(home.folder)),
    ...examineClaims(policy),
  ].sort((a, b) => b.severity.localeCompare(a.severity));
  const faults = symptoms.filter(({ severity }) => severity === 'fault').length;
  printResult(options, { ok: faults === 0, symptoms }, () =>
    [
      ...symptoms.map(({ severity, cause, cure }) => `${severity}: ${cause} ${cure}`),
      `${counted(faults, 'fault')}, ${counted(symptoms.length - faults, 'caution')}.`,
    ].join('\n'),
  );
  if (faults > 0) process.exitCode = EXIT.refused;
}
