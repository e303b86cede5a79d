import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { Channel } from '../../src/transport/channel.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';

/** Signs a POST without sending it, as a hostile holder of a real key could. */
export async function signed(
  project,
  { as, target, body, session, to = 'gateway', skewMs = 0, action = crypto.randomUUID() },
) {
  const environment = { ...systemEnvironment, now: () => Date.now() + skewMs };
  const ring = await KeyRing.load(new Home(project.home).vault, as, systemEnvironment);
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const request = {
    method: 'POST',
    target,
    headers: { 'content-type': 'application/json' },
    body: Buffer.from(text),
  };
  return new Channel(ring, (_peer, written) => Promise.reject(written), environment)
    .send({ name: to, role: 'gateway', origin: '', timeoutMs: 0 }, request, { session, action })
    .catch((written) => written);
}

export async function post({ url }, { target, headers, body }) {
  return (await fetch(url + target, { method: 'POST', headers, body })).text();
}
