// What a run's models consumed.
import { compact, cost, tokens } from './format.js';
import { note, tile } from './tile.js';

export const costTile = (usage) =>
  usage.cost_usd == null
    ? tile('Tokens', compact(usage.input_tokens + usage.output_tokens), note(tokens(usage)))
    : tile('Cost', cost(usage), note(tokens(usage)));
