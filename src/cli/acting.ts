import { Connection } from '../client/connection.ts';
import { Home } from '../keys/home.ts';
import type { Page } from '../protocols/admin.ts';
import { isId } from '../wire/envelope.ts';
import { BadUse, type CommonOptions } from './options.ts';
import { tuneForOneRequest } from './tune.ts';

/** `--as` or `FIREBREAK_AS`, or the only principal. */
export async function principalName(options: CommonOptions): Promise<string> {
  const named = options.as ?? process.env.FIREBREAK_AS;
  if (named) return named;
  const [gateway] = await Home.of(options.policy).gateways();
  const names = gateway?.principals ?? (await principalsInPolicy(options));
  const [only, another] = names;
  if (only !== undefined && another === undefined) return only;
  throw new BadUse(`Say who you are with --as: ${names.join(', ')}.`);
}

async function principalsInPolicy(options: CommonOptions): Promise<string[]> {
  const { loadPolicy } = await import('./policy-file.ts');
  return [...(await loadPolicy(options)).policy.principals.keys()];
}

export async function actingAs<T>(
  as: string,
  options: CommonOptions,
  act: (connection: Connection) => Promise<T>,
): Promise<T> {
  const connection = await Connection.open({ as, policy: options.policy, gateway: options.gateway });
  try {
    return await act(connection);
  } finally {
    await connection.close();
  }
}

export async function asPrincipal<T>(
  options: CommonOptions,
  act: (connection: Connection) => Promise<T>,
): Promise<T> {
  return actingAs(await principalName(options), options, act);
}

/** One request to the admin door. */
export function admin<T>(
  options: CommonOptions,
  method: 'GET' | 'POST',
  target: string,
  body?: object,
): Promise<T> {
  tuneForOneRequest();
  return asPrincipal(options, (connection) => connection.json<T>(method, target, body));
}

export function withQuery(path: string, query: Readonly<Record<string, string | undefined>>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

export async function* allPages<T>(
  connection: Connection,
  path: string,
  query: Readonly<Record<string, string | undefined>> = {},
): AsyncGenerator<T> {
  let after: string | undefined;
  do {
    const page: Page<T> = await connection.json('GET', withQuery(path, { ...query, after }));
    yield* page.items;
    after = page.next;
  } while (after !== undefined);
}

/** An id goes into a path, so it is checked first. */
export function sessionPath(id: string): string {
  if (!isId(id)) throw new BadUse('That is not a session id. `firebreak session list` shows them.');
  return `/admin/sessions/${id}`;
}
