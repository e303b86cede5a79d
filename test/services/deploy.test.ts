import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CiliumNetworkPolicy } from '@kubernetes-models/cilium/cilium.io/v2';
import { Deployment, StatefulSet } from 'kubernetes-models/apps/v1';
import { NetworkPolicy } from 'kubernetes-models/networking.k8s.io/v1';
import { PodDisruptionBudget } from 'kubernetes-models/policy/v1';
import { ConfigMap, Service } from 'kubernetes-models/v1';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { program } from '../../src/cli/program.ts';
import { REPOSITORY, TestProject } from '../support/project.ts';

const MODELS = {
  CiliumNetworkPolicy,
  ConfigMap,
  Deployment,
  NetworkPolicy,
  PodDisruptionBudget,
  Service,
  StatefulSet,
};
const OWN_HELM = join(REPOSITORY, '.tools/helm/bin/helm');
const VAULT = 'https://vault.secrets.svc.cluster.local:8200/secret/team';
const POLICY = `version: 1
principals:
  alice: { opens: [digest] }
agents:
  lead: { trust: low, calls: [web_reader] }
  web_reader:
    trust: low
    a2a: https://reader.team.svc.cluster.local:8443
    sandbox:
      hosts: { api.example.com: { tier: internal }, "*.example.org:8443": { tier: internal } }
      env: { AUTHORIZATION: "Bearer \${MODEL_KEY}", VERBOSE: "no", PRICE: "$(5)" }
intents:
  digest: { input: { trust: high, tier: public }, lead: lead, agents: [web_reader] }
`;
const COMMON = ['--image', 'firebreak:1', '--namespace', 'team', '--agent', 'lead=lead:1'];
const project = new TestProject();
let agents: ReturnType<typeof validated>;

function run(command: string, ...args: string[]) {
  try {
    return execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe', cwd: project.folder });
  } catch (error) {
    if (error.code === 'ENOENT') throw new Error(`${command} is missing. .ci/run shows how to install it.`);
    throw error;
  }
}

function validated(text: string) {
  const objects = parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS());
  for (const object of objects) new MODELS[object.kind](structuredClone(object)).validate();
  return (kind: string, name: string) =>
    objects.find((each) => each.kind === kind && each.metadata.name === name);
}

async function generate(folder: string, ...flags: string[]) {
  await project.json('deploy', folder, ...COMMON, ...flags);
  return validated(readFileSync(project.path(`${folder}/agents.yaml`), 'utf8'));
}

function chart(...values: string[]) {
  const flags = [
    '--kube-version=1.30.0',
    '-n',
    'team',
    '--set-file=policy=firebreak.yaml',
    '--set=image=firebreak:1',
  ];
  const path = join(REPOSITORY, 'deploy/helm/firebreak');
  const helm = existsSync(OWN_HELM) ? OWN_HELM : 'helm';
  return validated(
    run(helm, 'template', 'firebreak', path, ...flags, ...values.map((each) => `--set=${each}`)),
  );
}

function expectKnownFlags([name, ...args]: string[]) {
  const command = program.commands.find((each) => each.name() === name);
  expect(command.parseOptions(args)).toEqual({ operands: [], unknown: [] });
}

function expectLockedDown(pod) {
  expect(pod).toMatchObject({
    automountServiceAccountToken: false,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  });
  expect([pod.hostNetwork, pod.hostPID, pod.hostIPC, pod.shareProcessNamespace]).not.toContain(true);
  expect(pod.volumes.filter((volume) => volume.hostPath)).toEqual([]);
  for (const { securityContext } of [...(pod.initContainers ?? []), ...pod.containers]) {
    expect(securityContext).toMatchObject({
      privileged: false,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
    });
    expect(securityContext.capabilities).toEqual({ drop: ['ALL'] });
  }
}

beforeAll(async () => {
  project.write('firebreak.yaml', POLICY);
  agents = await generate('out', '--agent', 'web_reader=reader:1');
});
afterAll(() => project.close());

test("an agent's pod is locked down, and only its sidecar has keys", () => {
  const pod = agents('StatefulSet', 'web-reader').spec.template.spec;
  const [[, sidecar], [agent]] = [pod.initContainers, pod.containers];
  expectLockedDown(pod);
  expectKnownFlags(sidecar.args);
  expect(sidecar.args).toContain('--tls-client-ca=/etc/tls/ca.crt');
  expect(agent.securityContext.runAsUser).not.toBe(sidecar.securityContext.runAsUser);
  expect(agent.securityContext.appArmorProfile).toEqual({
    type: 'Localhost',
    localhostProfile: 'firebreak-agent',
  });
  const mounted = agent.volumeMounts.map((mount) => pod.volumes.find(({ name }) => name === mount.name));
  expect(mounted.map(({ name, secret }) => secret?.items[0].key ?? name)).toEqual(['tmp', 'ca.crt']);
  expect(agent.env.slice(0, 4).map(({ value, valueFrom }) => value ?? valueFrom.secretKeyRef)).toEqual([
    { name: 'web-reader-environment', key: 'MODEL_KEY' },
    'Bearer $(FIREBREAK_VARIABLE_MODEL_KEY)',
    'no',
    '$$(5)',
  ]);
});

test("a pod's first container enrols a key, with which its sidecar then acts; a restart changes nothing", async () => {
  const [enrolment, sidecar] = agents('StatefulSet', 'lead').spec.template.spec.initContainers;
  expect(enrolment.volumeMounts).toEqual(sidecar.volumeMounts);
  const [admin, pod] = [new TestProject(), new TestProject()];
  project.defer(() => pod.close().then(() => admin.close()));
  await admin.init(POLICY.replace(/ {4}a2a:.*\n/, '').replace(/ {6}env:.*\n/, ''));
  const gateway = await admin.start('serve');
  const given = {
    FIREBREAK_GATEWAY: gateway.url,
    FIREBREAK_ENROLL_TOKEN: (await admin.json('keys', 'enroll', 'lead')).token,
  };
  for (const { name } of enrolment.env) if (name in given) pod.env[name] = given[name];
  expect((await pod.json(...enrolment.args)).isNew).toBe(true);
  expect((await pod.json(...enrolment.args)).isNew).toBe(false);
  const { id } = await admin.json('session', 'open', 'digest');
  const { url } = await pod.start(
    ...sidecar.args.filter((each) => !each.startsWith('--port')),
    '--session',
    id,
  );
  expect(await (await fetch(`${url}/a2a/`)).json()).toMatchObject({ for: 'lead' });
});

test("an agent reaches only the chart's gateway and its named hosts, and only its sidecar's port is open", () => {
  const { labels } = agents('StatefulSet', 'web-reader').spec.template.metadata;
  const { podSelector, ...denial } = agents('NetworkPolicy', 'firebreak-default-deny').spec;
  expect(labels).toMatchObject(podSelector.matchLabels);
  expect(denial).toEqual({ policyTypes: ['Ingress', 'Egress'] });

  const gateway = {
    podSelector: { matchLabels: chart()('Deployment', 'firebreak').spec.template.metadata.labels },
  };
  const { ingress, egress } = agents('NetworkPolicy', 'web-reader').spec;
  expect(egress).toEqual([{ to: [gateway], ports: [{ protocol: 'TCP', port: 7400 }] }]);
  expect(ingress).toEqual([{ from: [gateway, expect.anything()], ports: [{ protocol: 'TCP', port: 8443 }] }]);
  expect(agents('Service', 'reader').spec.selector).toEqual(labels);
  expect(agents('NetworkPolicy', 'lead').spec.ingress).toBeUndefined();

  const [lookUps, ...named] = agents('CiliumNetworkPolicy', 'web-reader').spec.egress;
  const hosts = [{ matchName: 'api.example.com' }, { matchPattern: '*.example.org' }];
  expect(lookUps.toPorts[0].rules.dns).toEqual([{ matchName: 'firebreak.team.svc.cluster.local' }, ...hosts]);
  expect(named.map(({ toFQDNs, toPorts }) => [toFQDNs, toPorts[0].ports.map(({ port }) => port)])).toEqual([
    [[hosts[0]], ['80', '443']],
    [[hosts[1]], ['8443']],
  ]);
});

test('with Vault, only the sidecar has a token, and that opens only its own keys', async () => {
  const found = await generate('vault', '--vault', VAULT, '--no-cilium');
  const pod = found('StatefulSet', 'lead').spec.template.spec;
  expect(JSON.stringify(pod.initContainers)).toContain('VAULT_TOKEN');
  expect(JSON.stringify([pod.containers, pod.volumes])).not.toMatch(/VAULT|identity/);
  expect(pod.initContainers.map(({ name }) => name)).toEqual(['sidecar']);
  expect(found('NetworkPolicy', 'lead').spec.egress.map(({ ports }) => ports[0].port)).toEqual([
    7400, 8200, 53,
  ]);
  expect(readFileSync(project.path('vault/lead.hcl'), 'utf8').match(/(?<=path ")[^"]+/g)).toEqual([
    'secret/data/team/parties/lead/identity',
    'secret/data/team/parties/lead/working',
    'secret/destroy/team/parties/lead/working',
    'secret/data/team/parties/lead/sealing',
    'secret/destroy/team/parties/lead/sealing',
  ]);
});

test.each([
  [['--agent', 'nobody=x'], 'no agent nobody'],
  [['--agent', 'web_reader=x', '--no-cilium'], 'cannot name a host'],
  [['--agent', 'web_reader=x', '--namespace', 'other'], 'https://web-reader.other.svc.cluster.local:8443'],
])('%j is refused, and writes nothing', async (flags, cause) => {
  expect((await project.run('deploy', 'refused', ...COMMON, ...flags)).stderr).toContain(cause);
  expect(existsSync(project.path('refused'))).toBe(false);
});

test('the AppArmor profile compiles, and enforces', () => {
  run('/usr/sbin/apparmor_parser', '--skip-kernel-load', '--skip-cache', '--quiet', 'out/firebreak-agent');
  expect(readFileSync(project.path('out/firebreak-agent'), 'utf8')).not.toMatch(/complain|unconfined/);
});

test('the chart gives locked-down gateways with TLS, and the policy byte for byte', () => {
  const all = [
    'tls.mutual=true',
    'behindProxy=true',
    'cloudflareAccess.team=t',
    'cloudflareAccess.audience=a',
  ];
  for (const found of [chart(), chart(...all, `vault=${VAULT}`)]) {
    const pod = found('Deployment', 'firebreak').spec.template.spec;
    expectLockedDown(pod);
    expectKnownFlags(pod.containers[0].args);
    expect(pod.containers[0].args).toContain('--tls-cert=/etc/tls/tls.crt');
    expect(found('ConfigMap', 'firebreak-policy').data['firebreak.yaml']).toBe(POLICY);
  }
});

test('the image is not root, and Compose publishes only a read-only gateway, on loopback', () => {
  expect(readFileSync(join(REPOSITORY, 'deploy/Dockerfile'), 'utf8')).toMatch(/^USER 10001:10001$/m);
  const { gateway, postgres } = parse(readFileSync(join(REPOSITORY, 'deploy/compose.yaml'), 'utf8')).services;
  expect(gateway).toMatchObject({ read_only: true, cap_drop: ['ALL'], ports: ['127.0.0.1:7400:7400'] });
  expectKnownFlags(gateway.command);
  expect(postgres.ports).toBeUndefined();
});
