import { GATEWAY } from '../../wire/certificate.ts';

/** Each subject holds a party's name, so that a broker can keep everyone to their own. */
export const subjects = {
  request: (name: string): string => `firebreak.request.${name}`,
  /** Passes JetStream by, and so waits behind nothing. */
  stop: (name: string): string => `firebreak.stop.${name}`,
  aside: (name: string): string => `firebreak.aside.${name}`,
  answer: (name: string, id: string): string => subjects.to(name, `answer.${id}`),
  to: (name: string, what: string): string => `firebreak.to.${name}.${what}`,
};

export const REQUEST_STREAM = 'FIREBREAK_REQUESTS';
export const ASIDE_STREAM = 'FIREBREAK_ASIDE';

const STOPS = ['/admin/stop', '/mesh/stop', '/mesh/stops/watch'];

export const isAboutStop = (target: string): boolean => STOPS.includes(target);
export const isCarried = (target: string): boolean => target.startsWith('/mesh/') || isAboutStop(target);

export interface Permissions {
  readonly publish: readonly string[];
  readonly subscribe: readonly string[];
}

export function permissionsOf(name: string): Permissions {
  const own = subjects.to(name, '>');
  if (name !== GATEWAY.name)
    return { publish: [subjects.request(name), subjects.stop(name)], subscribe: [own] };
  return {
    publish: [
      subjects.to('*', '>'),
      subjects.aside('*'),
      `$JS.API.STREAM.CREATE.${REQUEST_STREAM}`,
      `$JS.API.STREAM.CREATE.${ASIDE_STREAM}`,
      `$JS.API.CONSUMER.*.${REQUEST_STREAM}.>`,
      `$JS.API.CONSUMER.MSG.NEXT.${REQUEST_STREAM}.>`,
      `$JS.ACK.${REQUEST_STREAM}.>`,
      // The second form of this subject, which newer servers can use, begins with a domain and an account.
      `$JS.ACK.*.*.${REQUEST_STREAM}.>`,
    ],
    subscribe: [own, subjects.stop('*')],
  };
}
