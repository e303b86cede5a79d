import type { RequestListener } from 'node:http';
import { listen } from '../../src/transport/http-server.ts';

/** Listens on loopback, and prints the line that the lab waits for. */
export async function announce(listener: RequestListener): Promise<void> {
  console.log(JSON.stringify({ url: (await listen(listener)).url }));
}

/** An upstream that does as little as it can, so that what stands before it is what is measured. */
export function jsonListener<T>(
  answer: (message: T | undefined, host: string) => object | undefined,
): RequestListener {
  return (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const message = chunks.length > 0 ? JSON.parse(Buffer.concat(chunks).toString()) : undefined;
      const body = JSON.stringify(answer(message, request.headers.host ?? '')) ?? '';
      const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
      response.writeHead(body ? 200 : 202, headers).end(body);
    });
  };
}
