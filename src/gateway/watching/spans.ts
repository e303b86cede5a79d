import { hash } from 'node:crypto';
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import type { AuditRecord } from '../../protocols/admin.ts';
import { splitToolId } from '../../rules/policy/compile-scope.ts';
import { ROOT_GRANT } from '../../rules/state.ts';
import { LIMITS } from '../../wire/limits.ts';

/** One trace for each session, and one span for each task and tool call. They are made from audit records, and so hold no content. */
export class Spans {
  readonly #provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'firebreak' }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  readonly #tracer = this.#provider.getTracer('firebreak');
  readonly #open = new Map<string, Span>();
  readonly #byGrant = new Map<string, SpanContext>();

  add(record: AuditRecord): void {
    const { kind, outcome, session, actor, action, item, grant, granted } = record;
    const key = `${session} ${actor} ${action}`;
    if (kind === 'call' || kind === 'delegate') {
      const span = this.#start(record);
      // Mail and a handed-on conversation have no answer to wait for.
      const isOneWay = item !== undefined || granted === (grant ?? ROOT_GRANT);
      if (outcome === 'allowed' && !isOneWay) this.#open.set(key, span);
      else end(span, record);
    } else if (kind === 'answer' && outcome !== 'allowed') {
      end(this.#open.get(key), record);
      this.#open.delete(key);
    }
  }

  close(): Promise<void> {
    return this.#provider.shutdown();
  }

  #start(record: AuditRecord): Span {
    const { session = '', grant, granted, time } = record;
    const [name, attributes] = conventionsFor(record);
    const parent = this.#byGrant.get(`${session} ${grant}`) ?? contextOf(session);
    const options = { kind: SpanKind.CLIENT, startTime: new Date(time), attributes };
    const span = this.#tracer.startSpan(name, options, trace.setSpanContext(ROOT_CONTEXT, parent));
    if (this.#byGrant.size >= LIMITS.cachedRows) this.#byGrant.clear();
    if (granted !== undefined) this.#byGrant.set(`${session} ${granted}`, span.spanContext());
    return span;
  }
}

/** Derived from the session, so that all gateways put its spans in one trace. */
function contextOf(session: string): SpanContext {
  const id = hash('sha256', session);
  return {
    traceId: id.slice(0, 32),
    spanId: id.slice(32, 48),
    traceFlags: TraceFlags.SAMPLED,
    isRemote: true,
  };
}

function conventionsFor({ kind, target = '', session, actor, label }: AuditRecord): [string, Attributes] {
  const common = {
    'gen_ai.conversation.id': session,
    'firebreak.actor': actor,
    'firebreak.trust': label?.trust,
    'firebreak.tier': label?.tier,
  };
  if (kind === 'delegate') {
    return [
      `invoke_agent ${target}`.trim(),
      { ...common, 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': target },
    ];
  }
  const [server, tool] = target.includes('.') ? splitToolId(target) : [target, undefined];
  return [
    `tools/call ${tool ?? ''}`.trim(),
    {
      ...common,
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': tool,
      'mcp.method.name': 'tools/call',
      'firebreak.server': server,
    },
  ];
}

function end(span: Span | undefined, { outcome, code, time }: AuditRecord): void {
  span?.setAttribute('firebreak.outcome', outcome);
  if (code !== undefined) span?.setAttribute('error.type', code).setStatus({ code: SpanStatusCode.ERROR });
  span?.end(new Date(time));
}
