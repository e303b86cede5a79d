import { notificationContent } from '../protocols/mcp/tools.ts';
import type { JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { asRefusal, type Report } from '../wire/refusal.ts';
import type { Delivery } from './delivery.ts';
import type { Pipeline } from './pipeline.ts';

/** Judges a call's notifications one after another, and passes on those that may be shown whole. */
export class Notifications {
  #last: Promise<void> | undefined;
  #waiting = 0;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly delivery: Delivery,
    private readonly report: Report,
  ) {}

  pass(message: JsonObject, isFromAnywhere: boolean, show: () => void): void {
    if (this.#waiting >= LIMITS.mcpNotifications) return;
    this.#waiting += 1;
    const judge = async (): Promise<void> => {
      try {
        const content = notificationContent(message);
        const shown = await this.pipeline.answer(this.delivery, { content, isLast: false, isFromAnywhere });
        if (shown.kind === 'whole') show();
      } catch (error) {
        this.delivery.caller.cancellation.cancel(asRefusal(error, this.report));
      }
      this.#waiting -= 1;
    };
    this.#last = this.#last?.then(judge) ?? judge();
  }

  async drained(): Promise<void> {
    await this.#last;
  }
}
