const WIDTH = 30;

/** Passes the items on, and draws a bar meanwhile if a person is watching. */
export async function* withProgress<T>(
  items: AsyncIterable<T>,
  total: number,
  screen: Pick<NodeJS.WriteStream, 'isTTY' | 'write'> = process.stderr,
): AsyncGenerator<T> {
  if (!screen.isTTY) return yield* items;
  let done = 0;
  let shown = -1;
  try {
    for await (const item of items) {
      done += 1;
      const percent = Math.min(100, Math.floor((100 * done) / total));
      if (percent > shown)
        screen.write(`\r[${'#'.repeat((percent * WIDTH) / 100).padEnd(WIDTH)}] ${percent}%`);
      shown = percent;
      yield item;
    }
  } finally {
    screen.write('\r\x1b[K');
  }
}
