import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { NONCES } from '../../src/gateway/rows.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { memoryVault } from '../../src/keys/vault.ts';
import { openStore } from '../../src/store/open.ts';
import { withPrefix } from '../../src/store/store.ts';
import { Channel } from '../../src/transport/channel.ts';
import { httpClient } from '../../src/transport/http-client.ts';
import { EMPTY_BODY } from '../../src/transport/message.ts';
import { GATEWAY } from '../../src/wire/certificate.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { Rig } from './rig.ts';

test('an envelope from ahead uses up its nonce, unless that would have to be kept for more than a day', async () => {
  const { project } = await new Rig().setUp();
  const { url } = await project.start('serve');
  const store = await openStore(join(project.home, 'store.sqlite'));
  const http = httpClient();
  project.defer(() => Promise.all([store.close(), http.close()]));
  onTestFinished(() => project.close());

  async function sendAhead(aheadMs: number) {
    const environment = { ...systemEnvironment, now: () => Date.now() + aheadMs };
    const [name, vault] = ['parties/alice/identity', memoryVault()];
    await vault.create(name, await new Home(project.home).vault.read(name));
    const channel = new Channel(await KeyRing.load(vault, 'alice', environment), http.send, environment);
    const request = { method: 'GET', target: '/admin/sessions', headers: {}, body: EMPTY_BODY };
    const code = await channel
      .send({ ...GATEWAY, origin: url, timeoutMs: 0 }, request, { action: 'ahead' })
      .then(
        ({ body }) => JSON.parse(body).refusal.code,
        (refusal) => refusal.code,
      );
    return [code, (await store.scan(withPrefix(NONCES), 10)).length];
  }

  expect(await sendAhead(LIMITS.nonceAheadMs * 365)).toEqual(['stale', 0]);
  expect(await sendAhead(LIMITS.nonceAheadMs / 2)).toEqual(['stale', 1]);
});
