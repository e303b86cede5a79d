import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../client/connection.ts';
import { refusalInA2aError } from '../../protocols/a2a/errors.ts';
import { A2A_VERSION } from '../../protocols/a2a/message.ts';
import { Reply } from '../../protocols/a2a/reply.ts';
import { endingOf, readTask, readUpdate, statusOf, type Update } from '../../protocols/a2a/update.ts';
import type { SessionView } from '../../protocols/admin.ts';
import { readRpcOutcome, rpcRequest } from '../../protocols/json-rpc.ts';
import { JSON_HEADERS, jsonBody, type WholeResponse } from '../../transport/message.ts';
import { type JsonObject, parseJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { asPrincipal, sessionPath } from '../acting.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { printError, printResult, untilInterrupted } from '../terminal.ts';

const POLL_MS = 250;
const AT_WORK: readonly unknown[] = ['TASK_STATE_SUBMITTED', 'TASK_STATE_WORKING'];

export function send(
  intent: string,
  text: string,
  options: CommonOptions & { readonly param?: object },
): Promise<void> {
  return asPrincipal(options, async (connection) => {
    const session = await connection.json<SessionView>('POST', '/admin/sessions', {
      intent,
      params: options.param,
    });
    const interrupted = untilInterrupted().then((): never => {
      throw new Refusal('cancelled', 'Interrupted. The session is closed.');
    });
    try {
      const answer = await Promise.race([askLead(connection, session, text), interrupted]);
      const reply = new Reply();
      reply.add(answer);
      const state = statusOf(answer)?.state ?? 'TASK_STATE_COMPLETED';
      printResult(
        options,
        { session: session.id, state, text: reply.text(), result: answer },
        (result) => result.text,
      );
      if (endingOf(answer) === 'succeeded') return;
      printError(`The task did not complete: ${state}.`);
      process.exitCode = EXIT.refused;
    } finally {
      // Closing ends whatever the team still does. If the gateway has gone, the session runs out by itself.
      await connection.json('POST', `${sessionPath(session.id)}/close`).catch(() => undefined);
    }
  });
}

async function askLead(connection: Connection, session: SessionView, text: string): Promise<Update> {
  const call = async (method: string, params: JsonObject): Promise<JsonObject> => {
    const headers = { ...JSON_HEADERS, 'a2a-version': A2A_VERSION };
    const request = {
      method: 'POST',
      target: `/a2a/${session.lead}/`,
      headers,
      body: jsonBody(rpcRequest(1, method, params)),
    };
    const { body } = (await connection.send(request, { session: session.id })) as WholeResponse;
    const outcome = readRpcOutcome(parseJson(body));
    if (outcome && 'result' in outcome) return outcome.result;
    const refusal = outcome && refusalInA2aError(outcome.error);
    throw (
      refusal ??
      new Refusal('upstream_failed', `${session.lead} answered with an error: ${outcome?.error.message}`)
    );
  };
  let answer = readUpdate(
    await call('SendMessage', { message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] } }),
  );
  while (answer.task && AT_WORK.includes(answer.task.status.state)) {
    await sleep(POLL_MS);
    answer = { task: readTask(await call('GetTask', { id: answer.task.id })) };
  }
  return answer;
}
