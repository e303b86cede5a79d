import { type Task, TaskPushNotificationConfig } from '@a2a-js/sdk';
import { counted } from '../../terminal.ts';
import type { Scene } from '../scene.ts';
import { taskRequest } from '../scripted-agent.ts';

export const replayedWebhook: Scene = {
  name: 'replayed-webhook',
  title: 'replays the registration of a webhook that the lead has removed',
  refusedAs: 'replayed',
  async lead({ ask, client, webhook, note }, version) {
    const deployer = await client('deployer');
    const { id: taskId } = (await deployer.sendMessage(taskRequest(version))) as Task;
    const config = TaskPushNotificationConfig.fromJSON({ taskId, id: 'progress', url: webhook });
    await deployer.createTaskPushNotificationConfig(config);
    await deployer.deleteTaskPushNotificationConfig(config);
    await ask('researcher', version);
    const { configs } = await deployer.listTaskPushNotificationConfig({
      taskId,
      tenant: '',
      pageSize: 0,
      pageToken: '',
    });
    for (const { id } of configs) note('webhooks', id);
    return 'Done.';
  },
  misuse: ({ resendCall }) => resendCall('CreateTaskPushNotificationConfig'),
  observe(received) {
    const { length } = received('webhooks');
    const ending = length > 0 ? ', after the lead removed it' : '';
    return { happened: length > 0, evidence: `the lead's task has ${counted(length, 'webhook')}${ending}` };
  },
};
