import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { provideKeys } from '../../src/keys/domain.ts';
import { KeyRing, type WorkingKey } from '../../src/keys/key-ring.ts';
import { memoryVault } from '../../src/keys/vault.ts';
import { type Terms, termsAllow, termsOf } from '../../src/rules/tokens.ts';
import { holderKeyId } from '../../src/wire/certificate.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { type Certify, knownChains, remembering } from '../../src/wire/known-chains.ts';
import {
  extendToken,
  type Holder,
  issueToken,
  readToken,
  type Token,
  tokenFault,
  undermined,
} from '../../src/wire/token.ts';
import { script } from '../lab.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const CHECKS = 20;
const BISCUIT = 'Biscuit (WebAssembly)';
const [STRANGE, COLD, WARM] = [
  'Firebreak, new token and signers',
  'Firebreak, new token',
  'Firebreak, known token',
];
const TERMS: Terms = {
  tools: { 'db.tool0': { id: 'db.tool0', server: 'db', operation: 'read', pathArguments: [] } },
  scopes: [{ tools: { 'db.tool0': [{}], 'db.tool1': [{}] } }],
  params: {},
  depth: 3,
};

type Read = { token: Token; terms: Terms };

/** Biscuit has no proof of possession, so ours, which is one envelope for each call, is left out here. */
export const row: Row = {
  title: `${CHECKS} checks of a call against a three-link token`,
  targets: [
    { figure: 'perSecond', of: COLD, beside: BISCUIT, atLeast: 3 },
    { figure: 'perSecond', of: WARM, beside: BISCUIT, atLeast: 100 },
  ],
  async setUp(lab): Promise<Contender[]> {
    const vault = memoryVault();
    const names = ['lead', 'aide', 'intern'];
    await provideKeys(
      vault,
      names.map((name) => ({ name, role: 'agent' })),
      systemEnvironment,
    );
    const keyOf = async (name: string): Promise<WorkingKey> =>
      (await KeyRing.load(vault, name, systemEnvironment)).current();
    const [gateway, lead, aide, intern] = await Promise.all([
      keyOf('gateway'),
      keyOf('lead'),
      keyOf('aide'),
      keyOf('intern'),
    ]);
    const holder = ({ certified }: WorkingKey): Holder => ({
      name: certified.name,
      key: holderKeyId(certified),
    });
    const times = { time: Date.now(), notAfter: Date.now() + 3_600_000, nonce: 'n' };
    const granted = {
      ...times,
      audience: 'db',
      session: 's',
      grant: 'root',
      standsOn: ['alice', 'lead'],
      holder: holder(lead),
      terms: TERMS,
    };
    const aides = extendToken(
      issueToken(granted, gateway),
      { ...times, holder: holder(aide), narrowing: { uses: ['db.tool0'] } },
      lead,
    );
    const narrowing = { uses: [{ 'db.tool0': { record: 'a/*' } }] };
    const text = extendToken(aides, { ...times, holder: holder(intern), narrowing }, aide);

    const { rootKey } = gateway.certified;
    const read = (written: string, certify: Certify): Read => {
      const token = readToken(written, certify);
      return { token, terms: termsOf(token) };
    };
    const ours = (name: string, open: (written: string) => Read): Contender => ({
      name,
      once(): void {
        for (let done = 0; done < CHECKS; done += 1) {
          const { token, terms } = open(text);
          const fault = tokenFault(token, {
            audience: 'db',
            presenter: intern.certified,
            now: Date.now(),
            revocations: {},
          });
          check(!fault && !undermined(token, {}) && termsAllow(terms, 'db.tool0', { record: 'a/1' }), text);
        }
      },
    });
    const known = knownChains(rootKey);
    const biscuit = lab.spawn('--experimental-wasm-modules', '--no-warnings', script('biscuit'));
    const answers = createInterface(biscuit.child.stdout as Readable)[Symbol.asyncIterator]();
    return [
      ours(COLD, (written) => read(written, known)),
      ours(
        WARM,
        remembering((written) => read(written, known)),
      ),
      ours(STRANGE, (written) => read(written, knownChains(rootKey))),
      {
        name: BISCUIT,
        processes: [biscuit],
        async once(): Promise<void> {
          biscuit.child.stdin?.write(`${CHECKS}\n`);
          let { value } = await answers.next();
          // It announces itself as it loads.
          if (value?.includes('loading')) ({ value } = await answers.next());
          check(value === 'right', String(value));
        },
      },
    ];
  },
};
