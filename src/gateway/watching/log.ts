import { destination, type Level, pino, stdTimeFunctions } from 'pino';
import type { AuditRecord } from '../../protocols/admin.ts';

const QUIET: readonly string[] = ['inspect', 'browse', 'settle'];
/** The engine's own errors quote the value that they met, which may be someone's content. */
const QUOTING = [SyntaxError, TypeError, RangeError, URIError];

/** One JSON object a line, on standard error. */
export class Log {
  readonly #logger: ReturnType<typeof pino>;

  constructor(level: Level | 'silent') {
    const formatters = { level: (name: string): object => ({ level: name }) };
    this.#logger = pino({ level, formatters, timestamp: stdTimeFunctions.isoTime }, destination(2));
  }

  /** Work that passes is in the audit, and is logged only at `debug`. */
  record({ kind, outcome, code, actor, target, session, approval, alert }: AuditRecord): void {
    if (alert) this.#logger.warn({ alert, actor, session }, 'alert');
    const isRoutine =
      code === undefined && (QUIET.includes(kind) || (session !== undefined && kind !== 'stop'));
    const level = isRoutine ? 'debug' : 'info';
    if (this.#logger.isLevelEnabled(level))
      this.#logger[level]({ kind, code, actor, target, session, approval }, outcome);
  }

  readonly report = (thrown: unknown): void => {
    const error = thrown instanceof Error ? thrown : new Error('A value that is no error was thrown.');
    const stack = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).trim();
    this.#logger.error(
      { type: error.name, stack },
      QUOTING.some((type) => error instanceof type) ? error.name : error.message,
    );
  };

  /** A server may print anything, content and credentials included, so this is not logged unless asked for. */
  readonly serverSaid = (server: string, line: string): void => this.#logger.trace({ server }, line);
}
