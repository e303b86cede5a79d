import { APPARMOR_PROFILE } from './apparmor.ts';
import { AGENT_PORT, GATEWAY_PORT, labels, OUTBOUND_PORT, type Plan, type Pod } from './plan.ts';

const HOME = '/var/lib/firebreak';
const TLS = '/etc/tls';
const SIDECAR_USER = 10001;
const AGENT_USER = 10002;
const GROUP_MAY_READ = 0o440;

/** A StatefulSet, because the sidecar's key and replay guard must outlive its pod. */
export function workloadOf(plan: Plan, pod: Pod): object[] {
  const { name, service } = pod;
  const selector = labels('agent', name);
  const metadata = { name, namespace: plan.namespace, labels: selector };
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '16Mi' } } };
  const set = {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata,
    spec: {
      replicas: 1,
      serviceName: service?.name ?? name,
      selector: { matchLabels: selector },
      template: { metadata: { labels: selector }, spec: podSpec(plan, pod) },
      volumeClaimTemplates: [
        { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'home' }, spec: claim },
      ],
    },
  };
  if (!service) return [set];
  const spec = { selector, ports: [{ name: 'https', port: service.port }] };
  return [set, { apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, name: service.name }, spec }];
}

function podSpec(plan: Plan, pod: Pod): object {
  const secret = (suffix: string, more: object = {}): object => ({
    secret: { secretName: `${pod.name}-${suffix}`, defaultMode: GROUP_MAY_READ, ...more },
  });
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    hostNetwork: false,
    hostPID: false,
    hostIPC: false,
    shareProcessNamespace: false,
    // Only whole names may be looked up, so no search domain is tried first.
    dnsConfig: { options: [{ name: 'ndots', value: '1' }] },
    securityContext: {
      runAsNonRoot: true,
      fsGroup: SIDECAR_USER,
      // Otherwise each start would open the key files to the group.
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: { type: 'RuntimeDefault' },
    },
    initContainers: [...(plan.vault ? [] : [enrolment(plan, pod)]), sidecar(plan, pod)],
    containers: [agentContainer(pod)],
    volumes: [
      { name: 'tmp', emptyDir: { sizeLimit: '1Gi' } },
      { name: 'tls', ...secret('tls') },
      { name: 'authority', ...secret('tls', { items: [{ key: 'ca.crt', path: 'ca.crt' }] }) },
    ],
  };
}

function lockedDown(user: number, appArmorProfile: object): object {
  return {
    runAsUser: user,
    runAsGroup: user,
    privileged: false,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
    appArmorProfile,
  };
}

function fromSecret(secret: string, key: string, name = key): object {
  return { name, valueFrom: { secretKeyRef: { name: secret, key } } };
}

/** A container that runs `firebreak` with the pod's home folder. */
function keyHolder({ image, gatewayHost }: Plan, env: readonly object[]): object {
  return {
    image,
    env: [
      { name: 'FIREBREAK_GATEWAY', value: `https://${gatewayHost}:${GATEWAY_PORT}` },
      { name: 'FIREBREAK_TLS_CERT', value: `${TLS}/tls.crt` },
      { name: 'FIREBREAK_TLS_KEY', value: `${TLS}/tls.key` },
      { name: 'FIREBREAK_TLS_CA', value: `${TLS}/ca.crt` },
      ...env,
    ],
    resources: { requests: { cpu: '50m', memory: '96Mi' }, limits: { memory: '512Mi' } },
    securityContext: lockedDown(SIDECAR_USER, { type: 'RuntimeDefault' }),
    volumeMounts: [
      { name: 'home', mountPath: HOME },
      { name: 'tls', mountPath: TLS, readOnly: true },
    ],
  };
}

/** The key is made in the pod, so no Secret holds one. At later starts this finds it, and does nothing. */
function enrolment(plan: Plan, { name }: Pod): object {
  const token = fromSecret(`${name}-sidecar`, 'FIREBREAK_ENROLL_TOKEN');
  return { name: 'enroll', args: ['keys', 'enroll'], ...keyHolder(plan, [token]) };
}

function sidecar(plan: Plan, { agent, name, service }: Pod): object {
  const { vault } = plan;
  const inbound = service && [
    `--listen=https://0.0.0.0:${service.port}`,
    `--forward=http://127.0.0.1:${AGENT_PORT}`,
    `--tls-cert=${TLS}/tls.crt`,
    `--tls-key=${TLS}/tls.key`,
    `--tls-client-ca=${TLS}/ca.crt`,
  ];
  const inVault = vault && [
    { name: 'FIREBREAK_VAULT', value: vault.href },
    { name: 'NODE_EXTRA_CA_CERTS', value: `${TLS}/ca.crt` },
    fromSecret(`${name}-sidecar`, 'VAULT_TOKEN'),
  ];
  return {
    name: 'sidecar',
    restartPolicy: 'Always',
    args: ['sidecar', `--as=${agent.name}`, `--port=${OUTBOUND_PORT}`, ...(inbound ?? [])],
    startupProbe: service && { tcpSocket: { port: service.port }, periodSeconds: 1, failureThreshold: 60 },
    ...keyHolder(plan, [fromSecret(`${name}-sidecar`, 'FIREBREAK_SIDECAR_SECRET'), ...(inVault ?? [])]),
  };
}

function agentContainer(pod: Pod): object {
  return {
    name: 'agent',
    image: pod.image,
    env: [
      ...ownEnvironment(pod),
      fromSecret(`${pod.name}-sidecar`, 'FIREBREAK_SIDECAR_SECRET'),
      { name: 'FIREBREAK_URL', value: `http://127.0.0.1:${OUTBOUND_PORT}/$(FIREBREAK_SIDECAR_SECRET)` },
      { name: 'PORT', value: String(AGENT_PORT) },
    ],
    securityContext: lockedDown(AGENT_USER, { type: 'Localhost', localhostProfile: APPARMOR_PROFILE }),
    volumeMounts: [
      { name: 'tmp', mountPath: '/tmp' },
      { name: 'authority', mountPath: TLS, readOnly: true },
    ],
  };
}

/** `sandbox.env`. Each variable in it comes from a Secret, so that no credential stands in a manifest. */
function ownEnvironment({ agent, name: pod }: Pod): object[] {
  const variables = new Set<string>();
  const own = Object.entries(agent.sandbox.env).map(([name, text]) => ({
    name,
    value: text.replace(/\$(?:\{(\w+)\})?/g, (_all, variable: string | undefined) => {
      // Kubernetes reads two dollar signs as one.
      if (variable === undefined) return '$$';
      variables.add(variable);
      return `$(FIREBREAK_VARIABLE_${variable})`;
    }),
  }));
  const secrets = [...variables].map((key) =>
    fromSecret(`${pod}-environment`, key, `FIREBREAK_VARIABLE_${key}`),
  );
  return [...secrets, ...own];
}
