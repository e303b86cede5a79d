import { isObject, type Json, type JsonObject, own, scalarText, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Content, jsonInText, type StandIn } from '../content.ts';
import { type RpcError, type RpcOutcome, rpcCodeOf, withheldError } from '../json-rpc.ts';
import { MODERN } from './revisions.ts';

/** In `_meta`: the hook tells of a tool that the coding agent has already run. */
export const AFTER_USE = 'firebreak/afterUse';

export function readToolCall({ name, arguments: args }: JsonObject): { name: string; args: JsonObject } {
  if (typeof name !== 'string') throw new Refusal('malformed', '`name` must be text.');
  if (args !== undefined && args !== null && !isObject(args)) {
    throw new Refusal('malformed', '`arguments` must be an object.');
  }
  return { name, args: args ?? {} };
}

export function hasFailed(outcome: RpcOutcome): boolean {
  return 'error' in outcome || outcome.result.isError === true;
}

function textOfOutcome(outcome: RpcOutcome): string {
  if ('error' in outcome) return outcome.error.message;
  const { content, contents, messages, structuredContent } = outcome.result;
  const parts = content ?? contents ?? messages;
  const blocks = Array.isArray(parts) ? parts.filter(isObject) : [];
  if (blocks.length === 0) return structuredContent === undefined ? '' : writeJson(structuredContent);
  return blocks.map((block) => (typeof block.text === 'string' ? block.text : writeJson(block))).join('\n');
}

export function toolContent(outcome: RpcOutcome, bytes: number): Content<RpcOutcome> {
  return {
    whole: outcome,
    bytes,
    text: () => textOfOutcome(outcome),
    value(): Json | undefined {
      if ('error' in outcome || hasFailed(outcome)) return undefined;
      return jsonInText(textOfOutcome(outcome)) ?? outcome.result.structuredContent;
    },
  };
}

export function notificationContent(message: JsonObject): Content<JsonObject> {
  return { whole: message, bytes: writeJson(message).length, text: () => '', value: () => undefined };
}

function textResult(text: string): JsonObject {
  return { content: [{ type: 'text', text }] };
}

export function standInOutcome(outcome: RpcOutcome, standIn: StandIn, definition: JsonObject): RpcOutcome {
  if (standIn.kind === 'fitted') {
    return { result: { ...textResult(writeJson(standIn.value)), structuredContent: standIn.value } };
  }
  if ('error' in outcome) return { error: withheldError(outcome.error, standIn.notice) };
  if (hasFailed(outcome))
    return { result: { ...textResult(`The call failed. ${standIn.notice}`), isError: true } };

  const notice = `The call succeeded. ${standIn.notice}`;
  if (!isObject(definition.outputSchema)) return { result: textResult(notice) };
  // Clients throw away a result that does not fit the tool's output schema, unless it is marked as an error.
  const structuredContent = noticeInSchema(definition.outputSchema, notice);
  return {
    result: { ...textResult(notice), structuredContent, isError: structuredContent ? undefined : true },
  };
}

/** Possible where the schema asks only for plain text fields. */
function noticeInSchema({ required = [], properties }: JsonObject, notice: string): JsonObject | undefined {
  if (!Array.isArray(required) || !isObject(properties)) return undefined;
  const isPlainText = (name: Json): boolean => {
    const field = own(properties, scalarText(name));
    return (
      isObject(field) &&
      field.type === 'string' &&
      Object.keys(field).every((key) => PLAIN_KEYS.includes(key))
    );
  };
  return required.every(isPlainText) ? Object.fromEntries(required.map((name) => [name, notice])) : undefined;
}

const PLAIN_KEYS = ['type', 'title', 'description'];

/** A refused call is a failed tool result, so that the model reads the remedy and can act on it. */
export function refusedCall(refusal: Refusal): RpcOutcome {
  return {
    result: {
      ...textResult(refusal.message),
      isError: true,
      _meta: { 'firebreak/refusal': refusal.toJSON() },
    },
  };
}

export function mcpError(refusal: Refusal): RpcError {
  const { requested } = refusal.details;
  const versions = requested === undefined ? {} : { requested, supported: [MODERN] };
  return { code: rpcCodeOf(refusal), message: refusal.message, data: { ...refusal.toJSON(), ...versions } };
}
