import { Pool } from 'undici';
import { announce } from '../parts/serving.ts';

/** The limit for a proxy on Node: it parses nothing and checks nothing. */

const pool = new Pool(process.argv[2] as string);

await announce((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { method = 'POST', url: path = '/', headers } = request;
    pool.dispatch(
      { method, path, headers, body: Buffer.concat(chunks) },
      {
        onRequestStart: () => undefined,
        onResponseStart: (_controller, status, answerHeaders) => response.writeHead(status, answerHeaders),
        onResponseData: (_controller, chunk) => response.write(chunk),
        onResponseEnd: () => response.end(),
        onResponseError: () => response.destroy(),
      },
    );
  });
});
