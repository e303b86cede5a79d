/** Does something so many times, 64 at once. */
export async function repeat(times: number, step: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const keepBusy = async (): Promise<void> => {
    while (next < times) await step(next++);
  };
  await Promise.all(Array.from({ length: 64 }, keepBusy));
}
