import { firstSteps, play } from './run.ts';

const MOST_STEPS_PLAYED = 150_000;

const kindOf = ({ oracle, message }) => `${oracle} ${message.replaceAll(/\d/g, '').slice(-12)}`;

/** Leaves out ever smaller runs of steps for as long as it still fails in the same way, and tells what is left. */
export async function shrink({ seed, length, violation, scenario }) {
  let steps = firstSteps(Math.min(length, violation.step + 1));
  let budget = MOST_STEPS_PLAYED;
  for (let size = Math.ceil(steps.length / 2); budget > 0; size = Math.ceil(size / 2)) {
    const before = steps.length;
    for (let end = steps.length; end > 0 && budget > 0; end -= size) {
      const fewer = [...steps.slice(0, Math.max(0, end - size)), ...steps.slice(end)];
      // Starting the gateways costs about as much as a hundred steps.
      budget -= fewer.length + 100;
      const found = (await play(seed, fewer, {}, undefined, scenario)).violation;
      if (!found || kindOf(found) !== kindOf(violation)) continue;
      steps = fewer.filter((step) => step <= found.step);
      end = Math.min(end, steps.length + size);
    }
    if (size === 1 && steps.length === before) break;
  }
  const story: string[] = [];
  const { violation: last } = await play(seed, steps, {}, story, scenario);
  return { steps, story: [...story, `BROKEN (${last.oracle}): ${last.message}`] };
}
