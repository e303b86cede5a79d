import { readFile } from 'node:fs/promises';

const PLAIN = `# Whatever this file does not allow is refused. Run \`firebreak check\` after each change.
version: 1

principals:
  me: { opens: [work], approves: true }

agents:
  assistant:
    trust: medium
    uses: [files.*]

servers:
  files:
    command: [npx, --yes, '@modelcontextprotocol/server-filesystem', .]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      # The assistant can read these, and cannot change them.
      - { match: { path: .git/** }, trust: high }
      - { match: { path: .github/** }, trust: high }

intents:
  work:
    input: { trust: high, tier: internal }
    lead: assistant
    uses: [files.*]
`;

/** The policy of one of the examples; or, without a name, the smallest that is of use. */
export async function starterPolicy(name: string | undefined): Promise<string> {
  if (name === undefined) return PLAIN;
  return readFile(new URL(`../../examples/${name}/firebreak.yaml`, import.meta.url), 'utf8');
}
