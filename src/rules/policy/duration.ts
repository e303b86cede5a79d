import ms from 'ms';

/** Reads `8h`, `8 hours`, `480m` or `1h 30m`. A bare number has no unit, so it is not a duration. */
export function parseDuration(text: string): number | undefined {
  const parts = text.trim().split(/(?<=[a-z])\s*(?=\d)/i);
  const amounts = parts.map((part) => (/^\d.*[a-z]$/i.test(part) ? ms(part as ms.StringValue) : undefined));
  const total = amounts.reduce((sum: number, amount) => sum + (amount ?? Number.NaN), 0);
  return total > 0 && total < Number.MAX_SAFE_INTEGER / 2 ? Math.round(total) : undefined;
}

/** Reads `20/day` or `5 per 10 minutes`. */
export function parseRate(text: string): { times: number; perMs: number } | undefined {
  const [, times, period = ''] = /^([1-9]\d{0,3})\s*(?:\/|per\s)\s*(.+)$/i.exec(text.trim()) ?? [];
  const perMs = parseDuration(/^\d/.test(period) ? period : `1 ${period}`);
  return times && perMs ? { times: Number(times), perMs } : undefined;
}
