import { provideKeys } from '../../src/keys/domain.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';

export function memoryVault() {
  const secrets = new Map<string, string>();
  return {
    secrets,
    place: 'memory',
    read: async (name) => secrets.get(name),
    create: async (name, text) => !secrets.has(name) && Boolean(secrets.set(name, text)),
    replace: async (name, text) => void secrets.set(name, text),
  };
}

/** A trust domain in memory, with a clock that the test moves. */
export async function testDomain(...agents: string[]) {
  const clock = { time: Date.UTC(2027, 0, 1) };
  const environment = { ...systemEnvironment, now: () => clock.time };
  const vault = memoryVault();
  const parties = agents.map((name) => ({ name, role: 'agent' as const }));
  await provideKeys(vault, parties, environment);
  return { clock, environment, vault, ring: (holder) => KeyRing.load(vault, holder, environment) };
}
