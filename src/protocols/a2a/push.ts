import type { Headers } from '../../wire/envelope.ts';
import { isObject, type Json, parseJson, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { objectReader } from '../spelling.ts';
import { readId } from './message.ts';
import type { Version } from './methods.ts';
import { notificationFromOld, notificationToOld } from './old-calls.ts';
import { readUpdate, type Update } from './update.ts';

/** Where a task's owner wants its notifications. None of this is shown to the agent. */
export type PushConfig = {
  id: string | undefined;
  url: string;
  token: string | undefined;
  authentication: { scheme: string | undefined; credentials: string | undefined } | undefined;
};

const readFields = objectReader('A push configuration', ['id', 'url', 'token', 'authentication']);
const readAuthentication = objectReader('`authentication`', ['scheme', 'credentials']);

export function readPushConfig(value: Json): PushConfig {
  const fields = readFields(value);
  const given = fields.authentication === undefined ? undefined : readAuthentication(fields.authentication);
  const url = readHeaderText(fields.url, 'url');
  if (url === undefined || !URL.canParse(url))
    throw new Refusal('malformed', '`url` must be a full address.');
  return {
    id: readId(fields.id, 'id'),
    url,
    token: readHeaderText(fields.token, 'token'),
    authentication: given && {
      scheme: readHeaderText(given.scheme, 'scheme'),
      credentials: readHeaderText(given.credentials, 'credentials'),
    },
  };
}

function readHeaderText(value: Json | undefined, field: string): string | undefined {
  if (value === undefined || value === '') return undefined;
  if (typeof value === 'string' && value.length <= LIMITS.webhookFieldLength && /^[ -~]+$/.test(value))
    return value;
  const reason = `\`${field}\` must be printable ASCII, of at most ${LIMITS.webhookFieldLength} characters.`;
  throw new Refusal('malformed', reason);
}

/** What the receiver expects to recognise its notifications by. */
export function credentialsOf({ token, authentication }: PushConfig): Headers {
  const { scheme, credentials } = authentication ?? {};
  return {
    authorization: scheme && credentials && `${scheme} ${credentials}`,
    'x-a2a-notification-token': token,
  };
}

export function readNotification(body: Buffer): Update {
  const value = parseJson(body);
  const isOld = isObject(value) && (value.kind ?? value.status) !== undefined;
  return readUpdate(isOld ? notificationFromOld(value) : value);
}

export function writeNotification(update: Update, version: Version): string {
  return writeJson(version === '1.0' ? update : notificationToOld(update));
}

export function notificationType(version: Version): string {
  return version === '1.0' ? 'application/a2a+json' : 'application/json';
}
