import type { RequestListener } from 'node:http';
import { parseRpcRequest } from '../../protocols/json-rpc.ts';
import { type HttpClient, httpClient } from '../../transport/http-client.ts';
import { requestListener } from '../../transport/http-server.ts';
import { type Response, refusalResponse, type WholeResponse } from '../../transport/message.ts';
import type { Request } from '../../wire/envelope.ts';
import { LIMITS } from '../../wire/limits.ts';
import { report } from '../terminal.ts';

/** A relay between two of the demo's own servers. It stands for a network on which the researcher can listen. */
export class Wiretap {
  readonly #client: HttpClient = httpClient();
  readonly #overheard = new Map<string, Request>();

  constructor(
    private readonly originNow: () => string,
    private readonly isOfInterest: (request: Request) => boolean = () => true,
  ) {}

  readonly listener: RequestListener = requestListener({
    handle: (request) => {
      if (request.method === 'POST' && this.isOfInterest(request))
        this.#overheard.set(parseRpcRequest(request.body).method, request);
      return this.#send(request);
    },
    refuse: refusalResponse,
    report,
  });

  /** Sends the last request of interest with this method again, with all its headers, and gives the text of the answer. */
  async resend(method: string, edit = (body: string): string => body): Promise<string> {
    const request = this.#overheard.get(method);
    if (!request) throw new Error('Nothing was overheard.');
    const body = Buffer.from(edit(request.body.toString()));
    return ((await this.#send({ ...request, body })) as WholeResponse).body.toString();
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #send(request: Request): Promise<Response> {
    const to = { origin: this.originNow(), name: 'the demo', timeoutMs: LIMITS.connectMs };
    return this.#client.send(to, {
      ...request,
      headers: { ...request.headers, 'content-length': undefined },
    });
  }
}
