import { isObject, type JsonObject } from '../../wire/json.ts';
import { A2A_VERSION } from './message.ts';

export const CARD_PATH = '.well-known/agent-card.json';

/** Under the agent's address first, then at its origin. */
export function cardTargets(address: string): string[] {
  const base = new URL(address).pathname.replace(/\/?$/, '/');
  return [...new Set([base + CARD_PATH, `/${CARD_PATH}`])];
}

export interface Endpoint {
  /** Path and query. The origin always comes from the policy, whatever the card says. */
  readonly target: string;
  readonly tenant: string | undefined;
}

export function endpointOf(card: JsonObject): Endpoint | undefined {
  const interfaces = Array.isArray(card.supportedInterfaces) ? card.supportedInterfaces.filter(isObject) : [];
  const { url, tenant } =
    interfaces.find(
      ({ protocolBinding, protocolVersion }) =>
        String(protocolBinding).toUpperCase() === 'JSONRPC' &&
        String(protocolVersion).startsWith(A2A_VERSION),
    ) ?? {};
  if (typeof url !== 'string' || !URL.canParse(url)) return undefined;
  const { pathname, search } = new URL(url);
  return {
    target: pathname + search,
    tenant: typeof tenant === 'string' && tenant !== '' ? tenant : undefined,
  };
}

/** The card as callers see it: one public address, and nothing that the gateway does not offer. */
export function publishCard(card: JsonObject, url: string): JsonObject {
  const capabilities = isObject(card.capabilities) ? card.capabilities : {};
  return {
    name: card.name,
    description: card.description,
    version: card.version,
    provider: card.provider,
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: A2A_VERSION }],
    capabilities: {
      streaming: capabilities.streaming,
      extensions: capabilities.extensions,
      pushNotifications: false,
    },
    defaultInputModes: card.defaultInputModes,
    defaultOutputModes: card.defaultOutputModes,
    skills: card.skills,
  };
}
