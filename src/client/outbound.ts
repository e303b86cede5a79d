import { CARD_HEADER } from '../protocols/a2a/card.ts';
import { RECEIPT_HEADER } from '../protocols/a2a/task-receipt.ts';
import { type Response, splitTarget } from '../transport/message.ts';
import { inOwnProtocol } from '../transport/refusal-forms.ts';
import { isId, meaningfulHeaders, type Request } from '../wire/envelope.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import { adoptCard } from './cards.ts';
import type { Connection, Sending } from './connection.ts';
import { withCheckedReceipts } from './task-receipts.ts';

/** A plain client can name its action with this header, and then retry safely. */
const ACTION_HEADER = 'idempotency-key';
const PLAIN_DOORS = /^\/(a2a|mcp)(\/|$)/;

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
    const response = await connection.send(signed, merged(sending, { action }));
    if ('body' in response && response.headers[CARD_HEADER] !== undefined)
      return await adoptCard(connection, request, response, base);
    if (request.headers[RECEIPT_HEADER] === undefined || !path.startsWith('/a2a/')) return response;
    const holder = {
      rootKey: connection.rootKey,
      owner: connection.name,
      session: sending.session,
    };
    return withCheckedReceipts(request, response, holder);
  } catch (error) {
    if (error instanceof Refusal) return inOwnProtocol(error, request);
    throw error;
  }
}
