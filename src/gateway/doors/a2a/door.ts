import { readCall } from '../../../protocols/a2a/inward.ts';
import type { Handle } from '../door.ts';
import { serveExtendedCard } from './card.ts';
import { follow } from './follow.ts';
import { listTasks } from './list.ts';
import { createWebhook, readOrDeleteWebhooks } from './push.ts';
import { send } from './send.ts';

export const serveA2a: Handle = async (visit) => {
  const call = readCall(visit.request);
  switch (call.method) {
    case 'SendMessage':
    case 'SendStreamingMessage':
      return send(visit, call);
    case 'GetTask':
    case 'CancelTask':
    case 'SubscribeToTask':
      return follow(visit, call);
    case 'ListTasks':
      return listTasks(visit, call);
    case 'CreateTaskPushNotificationConfig':
      return createWebhook(visit, call);
    case 'GetTaskPushNotificationConfig':
    case 'ListTaskPushNotificationConfigs':
    case 'DeleteTaskPushNotificationConfig':
      return readOrDeleteWebhooks(visit, call);
    case 'GetExtendedAgentCard':
      return serveExtendedCard(visit, call);
  }
};
