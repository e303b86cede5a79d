import { TASKS_EXTENSION } from '../../protocols/mcp/revisions.ts';
import { FACETS, isFacet, PROMPTS } from '../../rules/policy/facets.ts';
import type { Tool } from '../../rules/policy/policy.ts';
import { digestOfJson } from '../../wire/digest.ts';
import { isObject, type JsonObject } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Peer } from './peer.ts';

export type Catalog = ReadonlyMap<string, NonNullable<Tool['pin']>>;

const NAME = /^[\w./-]{1,128}$/;

/** All that a server says of itself and that could reach a model, by the name that it is pinned under. */
export async function readCatalog(peer: Peer): Promise<Catalog> {
  const list = async (capability: string, method: string, field: string): Promise<JsonObject[]> => {
    const isDeclared = peer.offers(capability) !== undefined;
    if (!isDeclared && capability !== 'tools') return [];
    const { outcome } = await peer.list(method, field, { timeoutMs: LIMITS.connectMs });
    if ('result' in outcome) return (outcome.result[field] as JsonObject[]).filter(isObject);
    if (!isDeclared || capability !== 'tools') return [];
    throw new Refusal('upstream_failed', `${peer.name} answered \`${method}\` with an error.`);
  };
  const [tools, prompts, templates] = await Promise.all([
    list('tools', 'tools/list', 'tools'),
    list('prompts', 'prompts/list', 'prompts'),
    list('resources', 'resources/templates/list', 'resourceTemplates'),
  ]);

  const catalog = new Map<string, NonNullable<Tool['pin']>>();
  const add = (name: string, definition: JsonObject): void =>
    void catalog.set(name, { digest: digestOfJson(definition), definition });
  const named = (definitions: JsonObject[]): [string, JsonObject][] =>
    definitions.flatMap((each) =>
      typeof each.name === 'string' && NAME.test(each.name) ? [[each.name, each]] : [],
    );
  for (const [name, tool] of named(tools)) if (!isFacet(name)) add(name, tool);
  for (const [name, prompt] of named(prompts)) add(PROMPTS + name, prompt);

  const resources = peer.offers('resources');
  if (resources) {
    add(FACETS.listResources, {});
    add(FACETS.readResource, { subscribe: resources.subscribe === true, templates });
  }
  if (peer.offers('completions')) add(FACETS.complete, {});
  const about = aboutOf(peer);
  if (Object.keys(about).length > 0) add(FACETS.about, about);
  return catalog;
}

function aboutOf(peer: Peer): JsonObject {
  const { instructions } = peer.hello;
  const hasTasks = peer.isModern ? peer.offers('extensions')?.[TASKS_EXTENSION] : peer.offers('tasks');
  return {
    ...(typeof instructions === 'string' && instructions !== '' && { instructions }),
    ...(hasTasks !== undefined && { tasks: peer.isModern ? 'modern' : 'legacy' }),
  };
}
