import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Channel } from '../../src/transport/channel.ts';
import { signReceipt } from '../../src/wire/receipt.ts';
import { testDomain } from '../support/keys.ts';
import { REPOSITORY } from '../support/project.ts';

const domain = await testDomain('lead');
const lead = await domain.ring('lead');

function verify(given: object) {
  const input = JSON.stringify({ root: lead.rootKey, ...given });
  return spawnSync('/usr/bin/python3', [join(REPOSITORY, 'test/services/verifier.py')], {
    input,
    encoding: 'utf8',
  });
}

test('Python, with python3-cryptography, accepts an envelope for its body only', async () => {
  const child = await domain.ring(await lead.createChild('aide', {}, 60_000));
  const request = { method: 'POST', target: '/mcp', headers: {}, body: Buffer.from('née') };
  const headers = await new Channel(child, undefined, domain.environment).sign('gateway', request, {
    action: 'a',
  });
  const signed = { envelope: headers['firebreak-envelope'], chain: headers['firebreak-chain'] };
  expect(verify({ ...signed, body: 'née' })).toMatchObject({ stderr: '', status: 0 });
  expect(verify({ ...signed, body: 'nee' }).stderr).toBe('body\n');
});

test("it accepts a gateway's receipt only", async () => {
  const claims = {
    action: 'a',
    session: 's',
    grant: 'root',
    actor: 'lead',
    target: 'ops.note',
    completedAt: 1,
  };
  const receiptBy = async (holder) => {
    const { signer, certified } = await (await domain.ring(holder)).current();
    return signReceipt(claims, signer, certified.chain);
  };
  expect(JSON.parse(verify(await receiptBy('gateway')).stdout)).toEqual(claims);
  expect(verify(await receiptBy('lead')).stderr).toBe('signer\n');
});
