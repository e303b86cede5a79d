import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Refusal } from '../wire/refusal.ts';

/** Paths of PEM files. */
export interface TlsPaths {
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** The authorities that the other end's certificate must chain to. */
  readonly ca?: string | undefined;
}

/** The contents of those files. */
export type Pems = TlsPaths;

/** The files are read again for each new connection, so a certificate is renewed by replacing them. */
export class TlsFiles {
  #pems: Pems | undefined;

  constructor(readonly paths: TlsPaths) {
    if ((paths.cert === undefined) !== (paths.key === undefined)) {
      throw new Refusal('malformed', 'A TLS certificate and its key must be given together.');
    }
    try {
      this.#load();
    } catch (error) {
      throw new Refusal('malformed', `The TLS files cannot be used: ${(error as Error).message}.`);
    }
  }

  /** The same object for as long as the files stay the same. */
  current(): Pems {
    try {
      this.#load();
    } catch {
      // Halfway through a renewal the certificate and key do not fit. The last pair that did goes on serving.
    }
    return this.#pems as Pems;
  }

  #load(): void {
    const read = (path: string | undefined): string | undefined =>
      path === undefined ? undefined : readFileSync(path, 'utf8').replace(/^\uFEFF/, '');
    const pems = { cert: read(this.paths.cert), key: read(this.paths.key), ca: read(this.paths.ca) };
    if (JSON.stringify(pems) === JSON.stringify(this.#pems)) return;
    // Node takes an empty file for none, and would then trust every public authority.
    for (const kind of ['cert', 'ca', 'key'] as const) requirePem(kind, pems[kind], this.paths[kind]);
    createSecureContext(pems);
    this.#pems = pems;
  }
}

/** OpenSSL's own messages name neither the file nor the cause. */
function requirePem(kind: keyof Pems, pem: string | undefined, path: string | undefined): void {
  try {
    if (pem !== undefined) kind === 'key' ? createPrivateKey(pem) : new X509Certificate(pem);
  } catch {
    const wanted = kind === 'key' ? 'private key without a passphrase' : 'certificate';
    throw new Error(`${path} holds no ${wanted} in PEM, saved as UTF-8 with LF or CRLF line ends`);
  }
}

/** What this process shows, and also trusts, when it calls out. */
export function outboundTls(): TlsFiles | undefined {
  const { FIREBREAK_TLS_CERT: cert, FIREBREAK_TLS_KEY: key, FIREBREAK_TLS_CA: ca } = process.env;
  if (!(cert || key || ca)) return undefined;
  return new TlsFiles({ cert: cert || undefined, key: key || undefined, ca: ca || undefined });
}
