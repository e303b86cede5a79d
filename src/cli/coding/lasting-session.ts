import { join } from 'node:path';
import { Home } from '../../keys/home.ts';
import { fileVault } from '../../keys/vault.ts';
import type { SessionView } from '../../protocols/admin.ts';
import { isId } from '../../wire/envelope.ts';
import { hasCode } from '../../wire/refusal.ts';
import { admin, sessionPath } from '../acting.ts';
import { BadUse } from '../options.ts';
import { type Seat, seatName } from './seat.ts';

export function requireSeat(options: Partial<Seat>): Seat {
  const { as, intent, session } = options;
  if (as === undefined) throw new BadUse('Say which agent this is with --as.');
  if ((intent === undefined) === (session === undefined))
    throw new BadUse('Give either --intent or --session.');
  if (session !== undefined && !isId(session)) throw new BadUse('That is not a session id.');
  return { ...options, as };
}

/**
 * A client restarts its servers while the model's context lives on. So the session, with its label, budgets and
 * stops, is noted in the home folder and taken up again. `mayRenew` opens a new one if that one has ended.
 */
export async function lastingSession(seat: Seat, mayRenew: boolean): Promise<string> {
  if (seat.session !== undefined) return seat.session;
  const notes = fileVault(join(Home.of(seat.policy).folder, 'seats'));
  const name = seatName(seat);
  const noted = await notes.read(name);
  if (noted !== undefined && (!mayRenew || (await isLive(seat, noted)))) return noted;

  // Of several that start at once, the first to name the old session's successor wins.
  const opened = await openSession(seat);
  const successor = `${name}-after-${noted ?? 'none'}`;
  if (!(await notes.create(successor, opened))) await closeSession(seat, opened);
  const session = (await notes.read(successor)) as string;
  await notes.replace(name, session);
  return session;
}

function asOpener<T>(seat: Seat, method: 'GET' | 'POST', target: string, body?: object): Promise<T> {
  return admin({ ...seat, as: seat.principal }, method, target, body);
}

export async function openSession(seat: Seat): Promise<string> {
  const { intent, param: params, as } = seat;
  const { id, lead } = await asOpener<SessionView>(seat, 'POST', '/admin/sessions', { intent, params });
  if (lead === as.split('/')[0]) return id;
  await closeSession(seat, id);
  throw new BadUse(`The lead of \`${intent}\` is ${lead}.`);
}

export function closeSession(seat: Seat, id: string): Promise<unknown> {
  return asOpener(seat, 'POST', `${sessionPath(id)}/close`);
}

async function isLive(seat: Seat, id: string): Promise<boolean> {
  try {
    const { state } = await asOpener<SessionView>(seat, 'GET', sessionPath(id));
    return state !== 'closed' && state !== 'expired';
  } catch (error) {
    if (hasCode(error, 'not_found')) return false;
    throw error;
  }
}
