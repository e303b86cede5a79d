import { isObject, type Json, type JsonObject, scalarText } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { objectReader } from '../spelling.ts';
import { type Dialect, isSend, type Method } from './methods.ts';
import { fromOld, type ObjectTranslation, toOld } from './old-objects.ts';

/** The parameters and results of 0.3's methods, to and from those of 1.0. */

const FROM = { JSONRPC: fromOld(false), 'HTTP+JSON': fromOld(true) };
const TO = { JSONRPC: toOld(false), 'HTTP+JSON': toOld(true) };

const readParams = objectReader('`params`', [
  'message',
  'request',
  'configuration',
  'id',
  'taskId',
  'name',
  'config',
  'pushNotificationConfig',
  'pushNotificationConfigId',
]);
const readConfiguration = objectReader('`configuration`', [
  'blocking',
  'pushNotification',
  'pushNotificationConfig',
  'returnImmediately',
  'taskPushNotificationConfig',
]);
const readPush = objectReader('A push configuration', ['id', 'url', 'token', 'authentication']);

function pushFromOld(value: Json | undefined): JsonObject {
  const { authentication: given, ...fields } = readPush(value);
  if (!isObject(given)) return fields;
  const [scheme] = Array.isArray(given.schemes) ? given.schemes : [];
  return { ...fields, authentication: { scheme, credentials: given.credentials } };
}

function pushToOld({ id, url, token, authentication: given }: JsonObject): JsonObject {
  const authentication = isObject(given)
    ? { schemes: given.scheme === undefined ? [] : [given.scheme], credentials: given.credentials }
    : undefined;
  return { id, url, token, authentication };
}

function taskPushToOld(config: JsonObject, { binding }: Dialect): JsonObject {
  const pushNotificationConfig = pushToOld(config);
  if (binding === 'JSONRPC') return { taskId: config.taskId, pushNotificationConfig };
  return { name: `tasks/${config.taskId}/pushNotificationConfigs/${config.id}`, pushNotificationConfig };
}

export function paramsFromOld(method: Method, written: JsonObject, { binding }: Dialect): JsonObject {
  const params = readParams(written);
  if (isSend(method)) {
    const { message, request, configuration, ...rest } = params;
    if (message !== undefined && request !== undefined)
      throw new Refusal('malformed', 'The request has both `message` and `request`.', 'Give one.');
    return merged(rest, {
      message: FROM[binding].message(message ?? request),
      configuration: configuration === undefined ? undefined : configurationFromOld(configuration, binding),
    });
  }
  if (method === 'CreateTaskPushNotificationConfig') {
    const { name, pushNotificationConfig } = params.config === undefined ? params : readParams(params.config);
    // Some servers take the task from the path, and others from this name.
    if (name !== undefined && !scalarText(name).startsWith(`tasks/${params.taskId}/`))
      throw new Refusal('malformed', '`name` is not under the task in the path.');
    return { ...pushFromOld(pushNotificationConfig), taskId: params.taskId };
  }
  const namesTaskAsId = binding === 'JSONRPC' && method.includes('Push');
  return namesTaskAsId ? { taskId: params.id, id: params.pushNotificationConfigId } : params;
}

function configurationFromOld(value: Json, binding: Dialect['binding']): JsonObject {
  const { blocking, pushNotification, pushNotificationConfig, ...rest } = readConfiguration(value);
  const push = pushNotification ?? pushNotificationConfig;
  return merged(rest, {
    // Protobuf leaves `false` out.
    returnImmediately: binding === 'JSONRPC' ? blocking === false : blocking !== true,
    taskPushNotificationConfig: push === undefined ? undefined : pushFromOld(push),
  });
}

export function paramsToOld(method: Method, params: JsonObject, dialect: Dialect): JsonObject {
  if (method === 'CreateTaskPushNotificationConfig') return taskPushToOld(params, dialect);
  if (!isSend(method)) return params;
  const {
    returnImmediately,
    taskPushNotificationConfig: push,
    ...rest
  } = (params.configuration ?? {}) as JsonObject;
  const pushField = dialect.binding === 'JSONRPC' ? 'pushNotificationConfig' : 'pushNotification';
  return merged(params, {
    message: TO[dialect.binding].message(params.message),
    configuration: merged(rest, {
      blocking: returnImmediately !== true,
      [pushField]: isObject(push) ? pushToOld(push) : undefined,
    }),
  });
}

function translateWork(method: Method, result: Json, translation: ObjectTranslation): Json {
  if (isSend(method) || method === 'SubscribeToTask') return translation.update(result);
  return method === 'GetTask' || method === 'CancelTask' ? translation.task(result) : result;
}

export function resultFromOld(method: Method, result: Json, { binding }: Dialect): Json {
  return translateWork(method, result, FROM[binding]);
}

export function resultToOld(method: Method, result: JsonObject, dialect: Dialect): Json {
  const isRpc = dialect.binding === 'JSONRPC';
  switch (method) {
    case 'CreateTaskPushNotificationConfig':
    case 'GetTaskPushNotificationConfig':
      return taskPushToOld(result, dialect);
    case 'ListTaskPushNotificationConfigs': {
      const configs = (result.configs as JsonObject[]).map((config) => taskPushToOld(config, dialect));
      return isRpc ? configs : { configs };
    }
    case 'DeleteTaskPushNotificationConfig':
      return null;
    default:
      return translateWork(method, result, TO[dialect.binding]);
  }
}

/** A notification of 0.3 has JSON-RPC's form, whichever binding registered it. */
export const notificationFromOld = FROM.JSONRPC.update;
export const notificationToOld = TO.JSONRPC.update;
