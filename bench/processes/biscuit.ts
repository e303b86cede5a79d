import { createInterface } from 'node:readline';
import { AuthorizerBuilder, Biscuit, KeyPair, SignatureAlgorithm } from '@biscuit-auth/biscuit-wasm';

/** For each line, verifies and authorises a three-block token so many times. It is apart because its memory grows. */

const root = new KeyPair(SignatureAlgorithm.Ed25519);
const authority = Biscuit.builder();
authority.addCode('right("db.tool0"); right("db.tool1");');
let token = authority.build(root.getPrivateKey());
for (const check of ['check if tool("db.tool0");', 'check if record($r), $r.starts_with("a/");']) {
  const block = Biscuit.block_builder();
  block.addCode(check);
  token = token.appendBlock(block);
}
const [text, rootKey] = [token.toBase64(), root.getPublicKey()];

for await (const line of createInterface(process.stdin)) {
  for (let left = Number(line); left > 0; left -= 1) {
    const verified = Biscuit.fromBase64(text, rootKey);
    const builder = new AuthorizerBuilder();
    builder.addCode('tool("db.tool0"); record("a/1"); allow if tool($t), right($t);');
    const authorizer = builder.buildAuthenticated(verified);
    // It throws unless the call is allowed. Its default limit of a millisecond would trip on a busy machine.
    authorizer.authorizeWithLimits({ max_facts: 1000, max_iterations: 100, max_time_micro: 10_000_000 });
    authorizer.free();
    verified.free();
  }
  console.log('right');
}
