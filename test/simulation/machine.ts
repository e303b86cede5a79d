import { Gateway } from '../../src/gateway/gateway.ts';
import { loadDataKey } from '../../src/keys/domain.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { Refusal } from '../../src/wire/refusal.ts';
import { MemoryStore } from './memory-store.ts';
import { originOf, ROOT } from './plan.ts';
import type { World } from './world.ts';

export const HOST = {
  file: 'firebreak.yaml',
  folder: ROOT,
  protectedPaths: [`${ROOT}/firebreak.yaml`],
  canonicalPath: (path: string) => path,
  isFolder: () => true,
};

export interface Fault {
  readonly what: 'crash' | 'fail' | 'stall';
  readonly when: 'before' | 'after';
  readonly operation: 'read' | 'commit' | 'delivery';
}

class InjectedFailure extends Error {}

/** A crashed process does not fail: it is never heard from again. */
const never = () => new Promise<never>(() => {});

/** One gateway process, from its start to its crash. */
export class Machine {
  gateway: Gateway;
  state: 'starting' | 'up' | 'down' = 'starting';
  skewMs = 0;
  /** Strikes the next operation of its kind. */
  fault: Fault | undefined;
  hasNews = false;
  readonly #stalled: (() => void)[] = [];
  readonly #connections = new Set<(refusal: Refusal) => void>();
  #stopWatching = () => {};

  constructor(
    readonly name: string,
    private readonly world: World,
  ) {}

  async start(source?): Promise<void> {
    const { world } = this;
    const environment = { now: () => world.now + this.skewMs, random: world.environment.random };
    const store = new MemoryStore(world.database, (operation, run) => this.#around(operation, run));
    this.gateway = new Gateway({
      store,
      ring: await KeyRing.load(world.vault, 'gateway', environment),
      dataKey: await loadDataKey(world.vault, environment),
      environment,
      send: async (to, request, cancellation) => {
        const { response } = await this.#around('delivery', () => {
          const response = world.upstreams.take(this, to, request, cancellation);
          // After a crash no one is left to hear of a failure.
          response.catch(() => undefined);
          return { response };
        });
        return response;
      },
      host: HOST,
      variables: {},
      report: (error) => this.report(error),
      logServer: () => {},
      publicUrl: () => originOf(this.name),
    });
    this.#stopWatching = store.watch(() => {
      this.hasNews = true;
    });
    await this.gateway.start(source);
    this.state = 'up';
  }

  report(error: unknown): void {
    if (error instanceof InjectedFailure || error instanceof Refusal) return;
    this.world.fail('no crash', `${this.name} threw: ${(error as Error).stack}`);
  }

  handle(request, cancellation) {
    return new Promise((resolve, reject) => {
      if (this.state !== 'up') throw new Refusal('upstream_unreachable', 'The gateway is down.');
      this.#connections.add(reject);
      this.gateway
        .handle(request, cancellation)
        .then((response) => this.state === 'up' && resolve(response), reject)
        .finally(() => this.#connections.delete(reject));
    });
  }

  crash(): void {
    this.state = 'down';
    this.#stopWatching();
    for (const reject of this.#connections) reject(new Refusal('upstream_failed', 'The gateway has gone.'));
  }

  /** Lets stalled operations go on, and tells whether there were any. */
  release(): boolean {
    const stalled = this.#stalled.splice(0);
    for (const goOn of stalled) goOn();
    return stalled.length > 0;
  }

  async #around<T>(operation: Fault['operation'], run: () => T): Promise<T> {
    if (this.state === 'down') return never();
    const { fault } = this;
    if (fault?.operation !== operation) return run();
    this.fault = undefined;
    if (fault.when === 'before') await this.#strike(fault);
    const result = run();
    if (fault.when === 'after') await this.#strike(fault);
    return result;
  }

  async #strike({ what, when, operation }: Fault): Promise<void> {
    this.world.count('faults', `${what} ${when} ${operation}`);
    this.world.tell(() => `  ${this.name}: ${what} ${when} a ${operation}`);
    if (what === 'fail') throw new InjectedFailure();
    if (what === 'crash') this.crash();
    else await new Promise<void>((resolve) => this.#stalled.push(resolve));
    if (this.state === 'down') await never();
  }
}
