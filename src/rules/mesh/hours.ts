import { Refusal } from '../../wire/refusal.ts';
import type { Agent } from '../policy/policy.ts';
import type { Situation } from '../situation.ts';

export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

export interface Hours {
  readonly from: string;
  readonly to: string;
  readonly days?: readonly string[] | undefined;
  readonly zone: string;
}

const clocks = new Map<string, Intl.DateTimeFormat>();

function clockIn(timeZone: string): Intl.DateTimeFormat {
  const fields = { weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const clock = clocks.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, ...fields });
  clocks.set(timeZone, clock);
  return clock;
}

export function isTimeZone(zone: string): boolean {
  try {
    return Boolean(clockIn(zone));
  } catch {
    return false;
  }
}

/** Hours that pass midnight belong to the day on which they begin. */
export function isOnDuty({ from, to, days = DAYS, zone }: Hours, now: number): boolean {
  const parts = clockIn(zone).formatToParts(now);
  const { weekday = '', hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  const today = DAYS.indexOf(weekday.toLowerCase() as (typeof DAYS)[number]);
  const worksOn = (index: number): boolean => days.includes(DAYS.at(index) ?? '');
  const [time, start, end] = [`${hour}:${minute}`, from.padStart(5, '0'), to.padStart(5, '0')];
  if (start < end) return worksOn(today) && start <= time && time < end;
  return start <= time ? worksOn(today) : time < end && worksOn(today - 1);
}

/** Work that is mailed is held back when it is read, and not when it is sent. */
function agentGivenWork(situation: Situation): Agent | undefined {
  if (situation.kind === 'delegate') return situation.action.mail ? undefined : situation.callee;
  return situation.kind === 'take' && situation.action.inbox?.grant ? situation.member.agent : undefined;
}

export function offDuty(situation: Situation): Refusal | undefined {
  const agent = agentGivenWork(situation);
  const hours = agent?.mesh.hours;
  if (!hours || isOnDuty(hours, situation.now)) return undefined;
  const reason = `${agent.name} works from ${hours.from} to ${hours.to} (${hours.zone}).`;
  return new Refusal('off_duty', reason, 'Send the work as mail, which waits.');
}
