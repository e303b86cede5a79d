import { expect, test } from 'vitest';
import { Table } from '../../../test/support/rules.ts';

const POLICY = `
version: 1
principals: { alice: { opens: [work], approves: true } }
agents: { lead: { trust: low, uses: [deploy.release] } }
servers: { deploy: { url: http://deploy.invalid, trust: low, tier: public } }
intents: { work: { input: { trust: high, tier: public }, lead: lead, uses: [deploy.release] } }
`;

test.each([1000, 0, -45_000])(
  'an action can be asked for again, with a new id, when the clock has moved %i ms',
  (step) => {
    const table = new Table(POLICY, ['deploy.release']);
    const lead = table.open('work');
    const first = lead.call('deploy.release').approval;
    const [{ fingerprint }] = table.rows.get(`in/${lead.actor.session}/approvals`);
    expect(table.command({ kind: 'approve', id: first, answer: 'once', fingerprint }).code).toBe('allowed');
    expect(lead.call('deploy.release').code).toBe('allowed');

    table.now += step;
    const { code, approval } = lead.call('deploy.release');
    expect([code, approval]).toEqual(['trust_too_low', expect.any(String)]);
    expect(approval).not.toBe(first);
  },
);
