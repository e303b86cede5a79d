export type Version = '1.0' | '0.3';

/** One of the four ways to say the same thing. Inside Firebreak everything has the form of 1.0. */
export interface Dialect {
  readonly version: Version;
  readonly binding: 'JSONRPC' | 'HTTP+JSON';
}

/** From the most wanted to the least. */
export const DIALECTS: readonly Dialect[] = [
  { version: '1.0', binding: 'JSONRPC' },
  { version: '1.0', binding: 'HTTP+JSON' },
  { version: '0.3', binding: 'JSONRPC' },
  { version: '0.3', binding: 'HTTP+JSON' },
];

/** A patch level changes nothing, and 0.2 has the wire format of 0.3. */
export function versionOf(written: unknown): Version | undefined {
  if (written === undefined || written === '') return '0.3';
  if (typeof written !== 'string') return undefined;
  if (/^1\.0(\.\d+)?$/.test(written)) return '1.0';
  return /^0\.[23](\.\d+)?$/.test(written) ? '0.3' : undefined;
}

interface Spelling {
  /** Its JSON-RPC name in 0.3, if 0.3 has it. */
  readonly oldName?: string;
  readonly verb: 'GET' | 'POST' | 'DELETE';
  /** Braces name the parameter that stands there. */
  readonly path: string;
}

const PUSH = 'tasks/pushNotificationConfig';
const PUSH_PATH = '/tasks/{taskId}/pushNotificationConfigs';

const SPELLINGS = {
  SendMessage: { oldName: 'message/send', verb: 'POST', path: '/message:send' },
  SendStreamingMessage: { oldName: 'message/stream', verb: 'POST', path: '/message:stream' },
  SubscribeToTask: { oldName: 'tasks/resubscribe', verb: 'POST', path: '/tasks/{id}:subscribe' },
  CancelTask: { oldName: 'tasks/cancel', verb: 'POST', path: '/tasks/{id}:cancel' },
  GetTask: { oldName: 'tasks/get', verb: 'GET', path: '/tasks/{id}' },
  ListTasks: { verb: 'GET', path: '/tasks' },
  CreateTaskPushNotificationConfig: { oldName: `${PUSH}/set`, verb: 'POST', path: PUSH_PATH },
  ListTaskPushNotificationConfigs: { oldName: `${PUSH}/list`, verb: 'GET', path: PUSH_PATH },
  GetTaskPushNotificationConfig: { oldName: `${PUSH}/get`, verb: 'GET', path: `${PUSH_PATH}/{id}` },
  DeleteTaskPushNotificationConfig: { oldName: `${PUSH}/delete`, verb: 'DELETE', path: `${PUSH_PATH}/{id}` },
  GetExtendedAgentCard: {
    oldName: 'agent/getAuthenticatedExtendedCard',
    verb: 'GET',
    path: '/extendedAgentCard',
  },
} as const satisfies Record<string, Spelling>;

export type Method = keyof typeof SPELLINGS;
const METHODS = Object.keys(SPELLINGS) as Method[];

export function isSend(method: Method): method is 'SendMessage' | 'SendStreamingMessage' {
  return method === 'SendMessage' || method === 'SendStreamingMessage';
}

export function isStream(method: Method): boolean {
  return method === 'SendStreamingMessage' || method === 'SubscribeToTask';
}

export function rpcNameOf(method: Method, version: Version): string | undefined {
  return version === '1.0' ? method : (SPELLINGS[method] as Spelling).oldName;
}

export function methodNamed(name: string, version: Version): Method | undefined {
  return METHODS.find((method) => rpcNameOf(method, version) === name);
}

export function restRouteOf(method: Method, version: Version): Pick<Spelling, 'verb' | 'path'> {
  const { verb, path } = SPELLINGS[method];
  if (version === '1.0') return { verb, path };
  if (method === 'GetExtendedAgentCard') return { verb, path: '/v1/card' };
  return { verb: method === 'SubscribeToTask' ? 'GET' : verb, path: `/v1${path}` };
}

/** Like the official server's, these ignore letter case and a trailing slash. */
function patternsOf(version: Version): { method: Method; verb: string; pattern: RegExp }[] {
  const tenant = version === '1.0' ? '(?:/(?<tenant>[^/]+))??' : '';
  return METHODS.filter((method) => rpcNameOf(method, version)).map((method) => {
    const { verb, path } = restRouteOf(method, version);
    const pattern = new RegExp(`^${tenant}${path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}/?$`, 'i');
    return { method, verb, pattern };
  });
}

const PATTERNS = { '1.0': patternsOf('1.0'), '0.3': patternsOf('0.3') };

/** The parameters in the path are still percent-encoded. */
export function findRestRoute(
  verb: string,
  path: string,
  version: Version,
): { method: Method; inPath: Record<string, string | undefined> } | undefined {
  for (const route of PATTERNS[version]) {
    // Clients differ on the verb for subscribing.
    const fits = route.method === 'SubscribeToTask' ? verb !== 'DELETE' : route.verb === verb;
    const match = fits ? route.pattern.exec(path) : null;
    if (match) return { method: route.method, inPath: match.groups ?? {} };
  }
  return undefined;
}
