import { expect, test } from 'vitest';
import { seatbeltProfile } from './macos.ts';

// This checks the profile's text. Only macOS can show its effect.
test('the profile denies reads by default, and opens only the named ports', async () => {
  const mounts = [
    { path: "/project/it's", access: 'write' },
    { path: "/project/it's/home", access: 'hidden' },
  ];
  const profile = await seatbeltProfile(mounts, [4100], 4101);

  const reads = profile.slice(profile.indexOf('; File read'), profile.indexOf('; File write'));
  expect(reads).toMatch(
    /deny file-read\*\s+\(subpath "\/"\).*allow file-read\*\s+\(subpath "\/project\/it's"\)/s,
  );
  expect(reads).toMatch(/"\/project\/it's"\).*deny file-read\*\s+\(subpath "\/project\/it's\/home"\)/s);
  expect(profile.match(/\(allow network.*/g)).toEqual([
    '(allow network-outbound (remote ip "localhost:4100"))',
    '(allow network-bind network-inbound (local ip "localhost:4101"))',
  ]);
});
