import { lessTrusted } from '../marks.ts';
import type { Oracle } from './index.ts';

/**
 * Work is mailed only by those who may give orders. Mail reaches only its recipient, unchanged and past no stop, and ends
 * exactly once: acknowledged, or visibly expired. Its grant lasts no longer than the work beneath it.
 */
export const mail: Oracle = (world, fail) => {
  const { history, mesh } = world;
  const isStopped = (work, time) => history.stopsOn(work).some(({ until }) => time < until);

  function end(id: string, how: string): void {
    const item = mesh.mail.get(id);
    if (item.end) fail(`${item.action} was ${how} after it was ${item.end}.`);
    item.end = how;
    world.count('mesh', `mail ${how}`);
  }

  function sent({ item: id, granted, time }, attempt): void {
    const { step, action, actor, session, jws, said } = attempt;
    const { to, kind, ttlMs = Number.POSITIVE_INFINITY } = said;
    const chain = history.chainOf(attempt);
    const doubt = kind === 'work' && lessTrusted(attempt.marks, history.plan.agents[to].minCallerTrust);
    if (doubt) fail(`${to} took orders from ${actor}, who has ${doubt} trust.`);
    if (!said.sealed && ['confidential', 'secret'].some((tier) => attempt.marks.has(tier)))
      fail(`${action} was stored in the clear.`);
    mesh.mail.set(id, { step, id, action, session, to, jws, grant: granted, chain, expiresAt: time + ttlMs });
  }

  function taken({ item: id, time }, { actor }): void {
    const item = mesh.mail.get(id);
    if (item.to !== actor) fail(`${actor} was given the mail of ${item.to}.`);
    if (item.end || time >= item.expiresAt) fail(`${item.action} was delivered after its end.`);
    if (isStopped({ ...item, callee: actor }, time)) fail(`${item.action} was delivered past a stop.`);
    item.wasTaken = true;
  }

  function hasOpenWork({ session, grant }): boolean {
    const [link] = history.chainOf({ session, grant });
    const keepsOpen = (item) =>
      item.session === session && (item.grant === grant || item.chain.includes(link));
    return [...mesh.mail.values()].some((item) => item.grant && !item.end && keepsOpen(item));
  }

  return {
    committed(record, attempt) {
      const { kind, outcome, action, item, time } = record;
      if (outcome !== 'allowed' || !['delegate', 'call', 'post', 'take', 'mailbox'].includes(kind)) return;
      if (attempt.session) {
        if (attempt.grant && !hasOpenWork(attempt)) fail(`${action} was allowed after its work had ended.`);
        if (kind !== 'mailbox' && isStopped(attempt, time)) fail(`${action} passed a stop.`);
      }
      if (kind === 'delegate') sent(record, attempt);
      if (kind === 'take' && attempt.kind === 'receive') taken(record, attempt);
      if (attempt.kind !== 'acknowledge') return;
      if (mesh.mail.get(item).to !== attempt.actor) fail(`${attempt.actor} acknowledged another's mail.`);
      end(item, 'acknowledged');
    },

    logged({ kind, task }) {
      if (kind === 'expire') end(task, 'expired');
    },

    answered({ kind }, text) {
      const given = kind === 'receive' && JSON.parse(text).mail;
      if (given && given.statement.jws !== mesh.mail.get(given.id).jws) fail('Mail was changed on its way.');
    },

    ended() {
      const lost = [...mesh.mail.values()].find((item) => !item.end);
      if (lost) fail(`${lost.action} was neither acknowledged nor recorded as expired.`);
    },
  };
};
