import { connect } from '../../src/client/index.ts';
import { announce, jsonListener } from '../parts/serving.ts';

/** An A2A agent that completes each task with its own text. Given an agent's name, it stands behind the SDK's guard. */

interface Send {
  readonly id: number;
  readonly params: { readonly message: { readonly messageId: string; readonly parts: unknown } };
}

const listener = jsonListener<Send>((send, host) => {
  if (!send) {
    return {
      name: 'echo',
      description: 'Says it back.',
      version: '1.0.0',
      supportedInterfaces: [
        { url: `http://${host}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
      ],
      capabilities: {},
      defaultInputModes: ['text/plain'],
      defaultOutputModes: ['text/plain'],
      skills: [],
    };
  }
  const { messageId, parts } = send.params.message;
  const status = { state: 'TASK_STATE_COMPLETED' };
  const task = { id: messageId, contextId: messageId, status, artifacts: [{ artifactId: 'answer', parts }] };
  return { jsonrpc: '2.0', id: send.id, result: { task } };
});

const [as] = process.argv.slice(2);
await announce(as === undefined ? listener : await (await connect({ as })).guard(listener));
