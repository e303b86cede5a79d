import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import express, { type NextFunction, type Request, type Response } from 'express';
import type { Connection } from '../../client/connection.ts';
import type { Host } from '../../rules/policy/compile.ts';
import { type Listening, listen } from '../../transport/http-server.ts';
import { digest } from '../../wire/digest.ts';
import { own } from '../../wire/json.ts';
import { asRefusal, Refusal } from '../../wire/refusal.ts';
import { report } from '../terminal.ts';
import { consoleApi } from './api.ts';

const PAGE = fileURLToPath(new URL('../../../dist/console', import.meta.url));

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

const newSecret = (): string => randomBytes(32).toString('base64url');

/**
 * Serves the console on loopback. Its `url` holds a secret that works once, and is traded for another that the page
 * sends in a header. It is no cookie, since a browser would send that to every port here, agents' included.
 */
export async function startConsole(connection: Connection, host: Host): Promise<Listening> {
  const api = consoleApi(connection, host);
  const [link, pass] = [newSecret(), newSecret()];
  let isLinkUsed = false;
  const holds = (request: Request, secret: string): boolean =>
    digest(request.get('authorization') ?? '') === digest(secret);

  const app = express()
    .disable('x-powered-by')
    .use((request, response, next) => {
      response.set(HEADERS);
      const { host: ownHost, origin } = new URL(listening.url);
      const isOurs =
        request.get('host') === ownHost && (request.method === 'GET' || request.get('origin') === origin);
      next(isOurs ? undefined : new Refusal('not_permitted', 'The console answers only its own page.'));
    })
    .use(express.static(PAGE))
    .post('/enter', (request, response) => {
      if (isLinkUsed || !holds(request, link)) throw shutOut();
      isLinkUsed = true;
      response.json(pass);
    })
    .use((request, _response, next) => next(holds(request, pass) ? undefined : shutOut()))
    .post('/api/:name', express.json(), async (request, response) => {
      const answer = own(api, request.params.name);
      if (!answer) throw new Refusal('not_found', 'The console has no such request.');
      response.json((await answer(request.body ?? {})) ?? {});
    })
    .use((error: unknown, _request: Request, response: Response, _next: NextFunction) => {
      const refusal = asRefusal(error, report);
      response.status(refusal.status).json({ refusal });
    });
  const listening = await listen(app);
  return { url: `${listening.url}/#${link}`, close: listening.close };
}

function shutOut(): Refusal {
  return new Refusal(
    'not_permitted',
    'This link has been used, or is wrong.',
    'Run `firebreak console` for a new one.',
  );
}
