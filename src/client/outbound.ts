import { CARD_PATH, publishCard } from '../protocols/a2a/card.ts';
import { jsonResponse, type Response, splitTarget } from '../transport/message.ts';
import { inOwnProtocol } from '../transport/refusal-forms.ts';
import { isId, meaningfulHeaders, type Request } from '../wire/envelope.ts';
import { type JsonObject, parseJson } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Connection, Sending } from './connection.ts';

/** A plain client can name its action with this header, and then retry safely. */
const ACTION_HEADER = 'idempotency-key';
const PLAIN_DOORS = /^\/(a2a\/|mcp(\/|$))/;

/**
 * Takes a plain A2A or MCP request to the gateway. Of its headers only those that carry meaning go on,
 * and never credentials. `base` is the address under which the plain client sees the gateway.
 */
export async function forward(
  connection: Connection,
  request: Request,
  base: string,
  sending: Sending,
): Promise<Response> {
  const { path } = splitTarget(request.target);
  try {
    if (!PLAIN_DOORS.test(path)) {
      throw new Refusal(
        'not_found',
        'Nothing is offered at this path.',
        'Use /a2a/AGENT/, /mcp/SERVER or /mcp.',
      );
    }
    const action = request.headers[ACTION_HEADER] ?? sending.action;
    if (action !== undefined && !isId(action)) {
      throw new Refusal(
        'malformed',
        'The Idempotency-Key is not an id.',
        'Use letters, digits, _, ., : and -.',
      );
    }
    const signed = { ...request, headers: meaningfulHeaders(request.headers) };
    const response = await connection.send(signed, { ...sending, action });
    if (!path.endsWith(CARD_PATH) || response.status !== 200 || !('body' in response)) return response;
    return jsonResponse(
      publishCard(parseJson(response.body) as JsonObject, base + path.slice(0, -CARD_PATH.length)),
    );
  } catch (error) {
    if (error instanceof Refusal) return inOwnProtocol(error, request);
    throw error;
  }
}
