import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { AuditRecord } from '../../protocols/admin.ts';
import type { WholeResponse } from '../../transport/message.ts';

/** Anyone who reaches the port can read these, so they name no agent, tool or session. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #registers = [this.#registry];
  /** Counted here and handed over at each scrape, which costs an action less. */
  readonly #counts = new Map<string, number>();
  readonly #commits = new Histogram({
    name: 'firebreak_commit_seconds',
    help: 'How long the store took for one group of actions.',
    buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1],
    registers: this.#registers,
  });
  readonly #records = new Counter({
    name: 'firebreak_records_total',
    help: 'Audit records that this gateway has committed.',
    labelNames: ['kind', 'outcome', 'code'],
    registers: this.#registers,
  });
  readonly #underWay = new Gauge({
    name: 'firebreak_deliveries_under_way',
    help: 'Actions that were admitted, and whose last answer has not come.',
    registers: this.#registers,
  });

  constructor() {
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 100 });
  }

  committed(records: readonly AuditRecord[], elapsedMs: number): void {
    this.#commits.observe(elapsedMs / 1000);
    for (const { kind, outcome, code = '' } of records) {
      const key = `${kind} ${outcome} ${code}`;
      this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
    }
  }

  async scrape(underWay: number): Promise<WholeResponse> {
    for (const [key, count] of this.#counts) this.#records.labels(...key.split(' ')).inc(count);
    this.#counts.clear();
    this.#underWay.set(underWay);
    const body = Buffer.from(await this.#registry.metrics());
    return { status: 200, headers: { 'content-type': this.#registry.contentType }, body };
  }
}
