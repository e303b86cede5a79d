version: 1
principals:
  alice: { opens: [digest, release], approves: true }
contracts:
  verdict: { passed: boolean, commit: git-sha }
agents:
  lead:
    trust: high
    memory: session
    calls:
      - researcher
      - writer
      - tester: { returns: verdict }
    uses: [deploy.release]
  researcher:
    trust: low
    memory: session
    a2a: http://127.0.0.1:4101
    uses: [web.search]
  writer:
    trust: low
    memory: session
    a2a: http://127.0.0.1:4102
    uses:
      - files.write_file: { path: /srv/site/drafts/**, content: any }
  tester:
    trust: medium
    a2a: http://127.0.0.1:4103
    uses: [files.read_text_file]
servers:
  files:
    command: [mcp-server-filesystem, /srv/site]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      - { match: { path: /srv/site/drafts/** }, trust: low, minCallerTrust: low }
      - { match: { path: /srv/site/customers/** }, tier: confidential, tags: [pii] }
  web:
    url: http://127.0.0.1:4300/mcp
    trust: low
    tier: public
    operations: { search: fetch }
  deploy:
    url: http://127.0.0.1:4200/mcp
    headers: { Authorization: "Bearer ${DEPLOY_TOKEN}" }
    trust: high
    tier: internal
intents:
  digest:
    input: { trust: high, tier: public }
    lead: lead
    agents: [researcher, writer]
    uses: [web.*, files.write_file]
    caps: { depth: 3, fanOut: 8, changes: 100, messages: 1000, ttl: 8h }
  release:
    input: { trust: high, tier: internal }
    params: { commit: git-sha }
    lead: lead
    agents: [tester]
    uses:
      - files.read_text_file
      - deploy.release: { commit: $commit }
    requires:
      deploy.release: { tester: { passed: true, commit: $commit } }
