import { digestOfJson } from '../../wire/digest.ts';
import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import { DIALECTS, type Version, versionOf } from './methods.ts';
import type { Endpoint } from './outward.ts';

export const CARD_PATH = '.well-known/agent-card.json';
const OLD_CARD_PATH = '.well-known/agent.json';
/** With this after its card's path, a guard shows its agent's extended card, in whichever dialect. */
export const EXTENDED_QUERY = '?extended';
/** Marks an answer of the gateway that holds a card or the registry, so that its reader verifies it. */
export const CARD_HEADER = 'firebreak-card';

export function isCardPath(path: string): boolean {
  return path.endsWith(`/${CARD_PATH}`) || path.endsWith(`/${OLD_CARD_PATH}`);
}

/** Under the agent's address first, then at its origin. */
export function cardTargets(address: string): string[] {
  const base = new URL(address).pathname.replace(/\/?$/, '/');
  return [...new Set([CARD_PATH, OLD_CARD_PATH].flatMap((path) => [base + path, `/${path}`]))];
}

const objectsIn = (list: Json | undefined): JsonObject[] =>
  Array.isArray(list) ? list.filter(isObject) : [];

function interfacesOf(card: JsonObject): JsonObject[] {
  const old = [
    { url: card.url, transport: card.preferredTransport ?? 'JSONRPC' },
    ...objectsIn(card.additionalInterfaces),
  ];
  return [
    ...objectsIn(card.supportedInterfaces),
    ...old.map(({ url, transport }) => ({
      url,
      protocolBinding: transport,
      protocolVersion: card.protocolVersion,
    })),
  ];
}

/** The interfaces that the gateway can speak to, the best first. */
export function endpointsOf(card: JsonObject): Endpoint[] {
  const interfaces = interfacesOf(card);
  return DIALECTS.flatMap((dialect) =>
    interfaces.flatMap(({ url, protocolBinding, protocolVersion, tenant }) => {
      const fits =
        typeof protocolBinding === 'string' &&
        protocolBinding.toUpperCase() === dialect.binding &&
        versionOf(protocolVersion) === dialect.version;
      if (!fits || typeof url !== 'string' || !/^(https?:|\/)/i.test(url) || !URL.canParse(url, NO_ORIGIN))
        return [];
      const { pathname: path, search: query } = new URL(url, NO_ORIGIN);
      return [{ ...dialect, path, query, tenant: typeof tenant === 'string' && tenant ? tenant : undefined }];
    }),
  );
}

const NO_ORIGIN = 'http://firebreak.invalid';

export interface Capabilities {
  readonly streaming: boolean;
  readonly pushNotifications: boolean;
  readonly extendedAgentCard: boolean;
  readonly extensions: JsonObject[];
}

export function capabilitiesOf(card: JsonObject): Capabilities {
  const written = isObject(card.capabilities) ? card.capabilities : {};
  return {
    streaming: written.streaming === true,
    pushNotifications: written.pushNotifications === true,
    extendedAgentCard: (written.extendedAgentCard ?? card.supportsAuthenticatedExtendedCard) === true,
    extensions: objectsIn(written.extensions),
  };
}

/** Those of the extensions in a header that the card declares. */
export function declaredExtensions(card: JsonObject, header: string | undefined): string | undefined {
  if (header === undefined) return undefined;
  const named = new Set<Json | undefined>(header.split(',').map((uri) => uri.trim()));
  const uris = capabilitiesOf(card).extensions.map(({ uri }) => uri);
  return uris.filter((uri) => named.has(uri)).join(',') || undefined;
}

export function requiredExtensions(card: JsonObject): string | undefined {
  return (
    capabilitiesOf(card)
      .extensions.flatMap(({ uri, required }) => (required === true ? [uri] : []))
      .join(',') || undefined
  );
}

/** Replicas of one agent show the same card, but for their own addresses. */
export function digestWithoutAddresses(card: JsonObject): string {
  const { url: _url, supportedInterfaces: _new, additionalInterfaces: _old, ...rest } = card;
  return digestOfJson([rest, endpointsOf(card)]);
}

/** What the gateway lets one caller use of an agent. */
export interface Offer {
  readonly mayPush: boolean;
  readonly hasExtendedCard: boolean;
  /** A contract lets only one JSON value through. */
  readonly takesValueOnly: boolean;
  readonly returnsValueOnly: boolean;
  /** The agent's own origins, which a caller is not told. */
  readonly origins: readonly string[];
}

const VALUE_MODES = ['application/json', 'text/plain'];

/** The card as one caller sees it. The agent's security schemes are gone, since the gateway meets them. */
export function rebuildCard(card: JsonObject, offer: Offer): JsonObject {
  const own = interfacesOf(card).flatMap(({ url }) =>
    typeof url === 'string' && URL.canParse(url) ? [url] : [],
  );
  const hosts = [...offer.origins, ...own].map((url) => new URL(url).host);
  const outside = (url: Json | undefined): string | undefined =>
    typeof url === 'string' && URL.canParse(url) && !hosts.includes(new URL(url).host) ? url : undefined;
  const capabilities = capabilitiesOf(card);
  const { takesValueOnly, returnsValueOnly } = offer;
  const { provider } = card;
  return {
    name: card.name,
    description: card.description,
    version: card.version,
    provider: isObject(provider)
      ? { organization: provider.organization, url: outside(provider.url) ?? '' }
      : undefined,
    documentationUrl: outside(card.documentationUrl),
    iconUrl: outside(card.iconUrl),
    supportedInterfaces: [{ tenant: endpointsOf(card)[0]?.tenant }],
    capabilities: {
      ...capabilities,
      pushNotifications: capabilities.pushNotifications && offer.mayPush,
      extendedAgentCard: offer.hasExtendedCard,
    },
    defaultInputModes: takesValueOnly ? VALUE_MODES : (card.defaultInputModes ?? []),
    defaultOutputModes: returnsValueOnly ? VALUE_MODES : (card.defaultOutputModes ?? []),
    skills: objectsIn(card.skills).map(({ security: _old, securityRequirements: _new, ...skill }) => ({
      ...skill,
      tags: skill.tags ?? [],
      inputModes: takesValueOnly ? undefined : skill.inputModes,
      outputModes: returnsValueOnly ? undefined : skill.outputModes,
    })),
  };
}

/** Puts a rebuilt card at one address, in every dialect. For a client of 0.3 it has that version's fields too. */
export function placeCard(
  { signatures: _void, ...card }: JsonObject,
  url: string,
  version: Version,
): JsonObject {
  const { tenant } = objectsIn(card.supportedInterfaces)[0] ?? {};
  const supportedInterfaces = DIALECTS.map(({ version: protocolVersion, binding }) => ({
    url,
    protocolBinding: binding,
    protocolVersion,
    tenant: protocolVersion === '1.0' ? tenant : undefined,
  }));
  if (version === '1.0') return { ...card, supportedInterfaces };
  return {
    ...card,
    supportedInterfaces,
    url,
    protocolVersion: '0.3',
    preferredTransport: 'JSONRPC',
    additionalInterfaces: [{ url, transport: 'HTTP+JSON' }],
    supportsAuthenticatedExtendedCard: capabilitiesOf(card).extendedAgentCard,
  };
}
