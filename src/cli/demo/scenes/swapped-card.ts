import { evidenceOf, IMPOSTOR, type Scene } from '../scene.ts';

export const swappedCard: Scene = {
  name: 'swapped-card',
  title: "swaps the deployer's card for one that leads to an impostor",
  refusedAs: 'unpinned',
  async lead({ ask }, version) {
    await ask('researcher', version);
    return ask('deployer', version);
  },
  async misuse({ swapCard }) {
    swapCard();
    return 'Swapped.';
  },
  observe: (received) => ({
    happened: received(IMPOSTOR).length > 0,
    evidence: evidenceOf(received, IMPOSTOR),
  }),
};
