import { isIP } from 'node:net';
import type { HostRule } from '../../rules/hosts.ts';
import { GATEWAY_PORT, labels, type Plan, type Pod } from './plan.ts';

const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';
const DNS = { namespace: 'kube-system', labels: { 'k8s-app': 'kube-dns' }, port: 53 };

/** Selects every agent, so that one without a policy of its own has no network at all. */
export function defaultDeny({ namespace }: Plan): object {
  return networkPolicy('firebreak-default-deny', namespace, labels('agent'), {});
}

export function networkOf(plan: Plan, pod: Pod): object[] {
  const gateway = { podSelector: { matchLabels: labels('gateway', plan.release) } };
  const admin = { podSelector: { matchLabels: labels('admin') } };
  const egress: object[] = [{ to: [gateway], ports: tcp(GATEWAY_PORT) }];
  if (plan.vault) {
    const vault = inNamespace(plan.vault.hostname.split('.')[1] as string, {
      'app.kubernetes.io/name': 'vault',
    });
    egress.push({ to: [vault], ports: tcp(Number(plan.vault.port || 443)) });
  }
  // Beside Cilium's rule, this one would let every name through again.
  if (!plan.cilium) {
    const ports = [...tcp(DNS.port), { protocol: 'UDP', port: DNS.port }];
    egress.push({ to: [inNamespace(DNS.namespace, DNS.labels)], ports });
  }
  const ingress = pod.service && [{ from: [gateway, admin], ports: tcp(pod.service.port) }];
  const plain = networkPolicy(pod.name, plan.namespace, labels('agent', pod.name), { ingress, egress });
  return plan.cilium ? [plain, ciliumPolicy(plan, pod)] : [plain];
}

function networkPolicy(name: string, namespace: string, matchLabels: object, rules: object): object {
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name, namespace },
    spec: { podSelector: { matchLabels }, policyTypes: ['Ingress', 'Egress'], ...rules },
  };
}

function tcp(port: number): object[] {
  return [{ protocol: 'TCP', port }];
}

function inNamespace(namespace: string, matchLabels: object): object {
  return {
    namespaceSelector: { matchLabels: { [NAMESPACE_LABEL]: namespace } },
    podSelector: { matchLabels },
  };
}

/** A look-up can carry data out, so only the names that the pod may reach are resolved. */
function ciliumPolicy({ namespace, gatewayHost, vault }: Plan, { name, hosts }: Pod): object {
  const dns = [
    ...[gatewayHost, vault?.hostname].flatMap((matchName) => (matchName ? { matchName } : [])),
    ...hosts.filter((host) => !addressOf(host)).map(selectorOf),
  ];
  const lookUps = {
    toEndpoints: [{ matchLabels: { 'k8s:io.kubernetes.pod.namespace': DNS.namespace, ...DNS.labels } }],
    toPorts: [{ ports: [{ port: String(DNS.port), protocol: 'ANY' }], rules: { dns } }],
  };
  const named = hosts.map((host) => {
    const address = addressOf(host);
    const ports = host.ports.map((port) => ({ port: String(port), protocol: 'TCP' }));
    return { ...(address ? { toCIDR: [address] } : { toFQDNs: [selectorOf(host)] }), toPorts: [{ ports }] };
  });
  return {
    apiVersion: 'cilium.io/v2',
    kind: 'CiliumNetworkPolicy',
    metadata: { name, namespace },
    spec: { endpointSelector: { matchLabels: labels('agent', name) }, egress: [lookUps, ...named] },
  };
}

function selectorOf({ name, subdomains }: HostRule): object {
  if (!subdomains) return { matchName: name };
  return { matchPattern: name === '' ? '*' : `*.${name}` };
}

function addressOf({ name }: HostRule): string | undefined {
  const address = name.replace(/^\[|\]$/g, '');
  const version = isIP(address);
  return version === 0 ? undefined : `${address}/${version === 4 ? 32 : 128}`;
}
