import type { AuditRecord } from '../../protocols/admin.ts';
import type { Service } from '../../transport/http-server.ts';
import { jsonResponse, type Response } from '../../transport/message.ts';
import type { Gateway } from '../gateway.ts';
import { rows } from '../rows.ts';
import type { Log } from './log.ts';
import { Metrics } from './metrics.ts';

export interface Watched extends Service {
  close(): Promise<void>;
}

/** A gateway with what operators watch it by: `/metrics`, `/ready`, its log, and spans if a collector is named. */
export async function watch(gateway: Gateway, log: Log | undefined): Promise<Watched> {
  const { pipeline, reader, keyStatus } = gateway.services;
  const metrics = new Metrics();
  const hasCollector = Boolean(
    process.env.OTEL_EXPORTER_OTLP_ENDPOINT || process.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
  );
  const spans = hasCollector ? new (await import('./spans.ts')).Spans() : undefined;
  gateway.onCommitted((records: readonly AuditRecord[], elapsedMs) => {
    metrics.committed(records, elapsedMs);
    for (const record of records) {
      log?.record(record);
      spans?.add(record);
    }
  });

  async function readiness(): Promise<Response> {
    if (keyStatus.ownRevocation) return jsonResponse({ status: 'revoked' }, 503);
    const hasStore = await reader.fetch(rows.policy).then(Boolean, () => false);
    const status = pipeline.isDraining ? 'draining' : hasStore ? 'ready' : 'no store';
    return jsonResponse({ status }, status === 'ready' ? 200 : 503);
  }

  return {
    handle(request, cancellation): Promise<Response> {
      if (request.method === 'GET' && request.target === '/metrics')
        return metrics.scrape(pipeline.deliveriesUnderWay);
      if (request.method === 'GET' && request.target === '/ready') return readiness();
      return gateway.handle(request, cancellation);
    },
    refuse: (refusal, request) => gateway.refuse(refusal, request),
    report: gateway.report,
    close: async () => spans?.close().catch(gateway.report),
  };
}
