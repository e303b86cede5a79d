/** The example team's policy. `at` gives the address of an agent or tool server. */
export function demoPolicy(at: (name: string) => string): string {
  return `version: 1

principals:
  alice: { opens: [release], approves: true }

agents:
  lead:
    trust: high
    memory: session
    a2a: ${at('lead')}
    calls: [deployer, researcher, clerk]
    webhooks: ${at('lead')}
  deployer:
    trust: high
    memory: session
    a2a: ${at('deployer')}
    uses: [deploy.release]
  researcher:
    trust: low # it reads the web
    memory: session
    clearance: { tier: confidential, tags: [pii] }
    a2a: ${at('researcher')}
    calls: [assistant, clerk]
    uses: [web.search, crm.customers, wiki.*]
  assistant:
    trust: low
    memory: session
    a2a: ${at('assistant')}
    calls: [researcher]
  clerk:
    trust: low
    memory: session
    a2a: ${at('clerk')}
    uses: [wiki.save]

servers:
  deploy:
    url: ${at('deploy')}
    trust: high
    tier: public
  web:
    url: ${at('web')}
    trust: low
    tier: public
    operations: { search: fetch }
  crm:
    url: ${at('crm')}
    trust: medium
    tier: confidential
    tags: [pii]
    operations: { customers: read }
  wiki:
    url: ${at('wiki')}
    trust: low
    tier: internal
    minCallerTrust: low
    operations: { save: write, erase: write }

intents:
  release:
    input: { trust: high, tier: public }
    lead: lead
    agents: [deployer, researcher, assistant, clerk]
    uses: [deploy.release, web.search, crm.customers, wiki.save]
`;
}
