import { type HostRule, parseHost } from '../../rules/hosts.ts';
import type { Agent, Policy } from '../../rules/policy/policy.ts';
import { BadUse } from '../options.ts';

export const GATEWAY_PORT = 7400;
const DNS_LABEL = /^[a-z]([a-z\d-]{0,38}[a-z\d])?$/;
const SUGGESTED_PORT = 8443;
export const AGENT_PORT = 8080;
export const OUTBOUND_PORT = 7401;

export interface DeployOptions {
  /** Images by agent. */
  readonly agent: Readonly<Record<string, string>>;
  readonly image: string;
  readonly namespace: string;
  readonly release: string;
  readonly vault?: string;
  readonly cilium: boolean;
}

/** One agent with its sidecar. */
export interface Pod {
  readonly agent: Agent;
  /** Of its Kubernetes objects. */
  readonly name: string;
  readonly image: string;
  /** Where the gateway reaches it, if it takes work. */
  readonly service: { readonly name: string; readonly port: number } | undefined;
  readonly hosts: readonly HostRule[];
}

export interface Plan extends Omit<DeployOptions, 'agent' | 'vault'> {
  readonly pods: readonly Pod[];
  readonly gatewayHost: string;
  readonly vault: URL | undefined;
}

export function planDeployment(policy: Policy, options: DeployOptions): Plan {
  const { namespace, release } = options;
  for (const name of [namespace, release]) requireLabel(name);
  const pods = Object.entries(options.agent).map(([name, image]): Pod => {
    const agent = policy.agents.get(name);
    if (!agent) throw new BadUse(`The policy has no agent ${name}.`);
    const hosts = agent.sandbox.hosts.map(parseHost);
    if (hosts.length > 0 && !options.cilium) {
      throw new BadUse(`${name} has \`sandbox.hosts\`, and a plain network policy cannot name a host.`);
    }
    const service = serviceOf(agent, namespace);
    return { agent, name: requireLabel(labelOf(name)), image, service, hosts };
  });
  for (const names of [pods.map(({ name }) => name), pods.flatMap(({ service }) => service?.name ?? [])]) {
    const twice = [release, ...names].find((name, index, all) => all.indexOf(name) !== index);
    if (twice) throw new BadUse(`Two things would be called ${twice} in Kubernetes. Rename one.`);
  }
  const vault = options.vault === undefined ? undefined : vaultAt(options.vault);
  return { ...options, pods, vault, gatewayHost: hostOf(release, namespace) };
}

export function labels(component: 'gateway' | 'agent' | 'admin', instance?: string): Record<string, string> {
  return {
    'app.kubernetes.io/part-of': 'firebreak',
    'app.kubernetes.io/component': component,
    ...(instance && { 'app.kubernetes.io/instance': instance }),
  };
}

function hostOf(service: string, namespace: string): string {
  return `${service}.${namespace}.svc.cluster.local`;
}

function labelOf(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}

function requireLabel(name: string): string {
  if (DNS_LABEL.test(name)) return name;
  throw new BadUse(`${name} cannot be a name in Kubernetes. Use up to 40 small letters, digits and hyphens.`);
}

function serviceOf(agent: Agent, namespace: string): Pod['service'] {
  if (agent.url === undefined) return undefined;
  const { protocol, hostname, port: written } = new URL(agent.url);
  const [name = ''] = hostname.split('.');
  const port = Number(written);
  const isFree = port >= 1024 && port !== AGENT_PORT && port !== OUTBOUND_PORT;
  const isOne = agent.access.replicas.every((replica) => replica === agent.url);
  if (protocol === 'https:' && hostname === hostOf(name, namespace) && isFree && isOne) {
    return { name: requireLabel(name), port };
  }
  const fitting = `https://${hostOf(labelOf(agent.name), namespace)}:${SUGGESTED_PORT}`;
  throw new BadUse(`\`agents.${agent.name}.a2a\` must be its sidecar's one address, such as ${fitting}.`);
}

function vaultAt(location: string): URL {
  const url = URL.canParse(location) ? new URL(location) : undefined;
  const isInCluster = /^[a-z\d-]+\.[a-z\d-]+\.svc\.cluster\.local$/.test(url?.hostname ?? '');
  if (url?.protocol === 'https:' && isInCluster && /^(\/[\w-]+){2,}$/.test(url.pathname)) return url;
  throw new BadUse(
    '--vault takes an address such as https://vault.vault.svc.cluster.local:8200/secret/team.',
  );
}
