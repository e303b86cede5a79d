import { CARD_HEADER, placeCard } from '../protocols/a2a/card.ts';
import { checkSignedByGateway, signCard } from '../protocols/a2a/card-signature.ts';
import { splitA2aTarget } from '../protocols/a2a/inward.ts';
import { versionOf } from '../protocols/a2a/methods.ts';
import { jsonBody, type WholeResponse } from '../transport/message.ts';
import type { Request } from '../wire/envelope.ts';
import { type JsonObject, parseJson } from '../wire/json.ts';
import type { Connection } from './connection.ts';

/**
 * Verifies a card or the registry. A card then gets the address under which the plain client sees the agent,
 * which voids the gateway's signature; so the key that has verified it signs it anew.
 */
export async function adoptCard(
  { channel: { ring }, rootKey }: Connection,
  request: Request,
  response: WholeResponse,
  base: string,
): Promise<WholeResponse> {
  const form = response.headers[CARD_HEADER];
  const body = parseJson(response.body) as JsonObject;
  const card = (form === 'result' ? body.result : body) as JsonObject;
  checkSignedByGateway(card, rootKey, Date.now());
  if (form === 'registry') return response;
  const url = `${base}/a2a/${splitA2aTarget(request.target).agent}/`;
  const placed = placeCard(card, url, versionOf(request.headers['a2a-version']) ?? '1.0');
  const signed = await signCard(placed, await ring.current());
  return { ...response, body: jsonBody(form === 'result' ? { ...body, result: signed } : signed) };
}
