import { writeFile } from 'node:fs/promises';
import type { Project } from '../../gateway/project.ts';
import { surveyUpstreams } from '../../gateway/upstream/survey.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { parseLock, writeLock } from '../../rules/policy/lock.ts';
import { requirePolicy } from '../../rules/policy/read.ts';
import { listen } from '../../transport/http-server.ts';
import { systemEnvironment } from '../../wire/environment.ts';

/** Writes the policy, and pins all that it names. */
export async function install(project: Project, text: string, principal: string): Promise<void> {
  await writeFile(project.policyPath, text);
  const { lock, failures } = await surveyUpstreams(
    requirePolicy({ text }, project.host()),
    parseLock(undefined),
    () => KeyRing.load(project.home.vault, principal, systemEnvironment),
  );
  if (failures[0]) throw failures[0].refusal;
  await writeFile(project.lockPath, writeLock(lock));
}

export async function freeAddress(): Promise<string> {
  const { url, close } = await listen(() => undefined);
  await close();
  return url;
}
