import pg from 'pg';
import { metadataColumns } from '../../../outbox/columns.ts';
import { deadLetter, type Log } from '../../../outbox/log.ts';
import type { RunRequest } from '../../../outbox/store.ts';
import { isUnsendable } from '../encoding.ts';
import type { OptionalColumns } from '../optional-columns.ts';
import { orderColumns } from '../queryable.ts';
import { aggregateKey, type Checked, opaqueStatus } from './outbox.ts';

const asText = (column: string): string[] => [column, `${column}::text`];

/** What the search for due events reads of a row. It cuts what routes it short, in SQL_ASCII by bytes. */
function named({ ours }: OptionalColumns): string[][] {
  const routing = ['event_type', 'logical_destination', ...ours.filter((column) => column.startsWith('route_'))];
  return [
    ...['aggregate_id', ...routing].map(asText),
    ...routing.map((column) => [`${column}, cut at 1000 bytes,`, `substr(${column}, 1, 1000)`]),
  ];
}

const whole = (optional: OptionalColumns): string[][] => [
  ...named(optional),
  ...['event_id', 'correlation_id', 'idempotency_key', 'headers', 'payload', ...metadataColumns].map(asText),
  ...optional.ours.filter((column) => column === 'payload_content_type' || column === 'captured_id').map(asText),
];

const isWaiting = `(${opaqueStatus} IN ('PENDING', 'FAILED') OR ${opaqueStatus} = 'IN_FLIGHT' AND next_attempt_at <= now())`;

function sweep({ names, ordering, indexed, unchanged, optional }: Checked, ofRequests: boolean): string {
  const columns = ofRequests ? whole(optional) : named(optional);
  const waiting = `SELECT event_id AS id, ARRAY[${columns.map(([, value]) => value)}] AS texts FROM ${names.table}
    WHERE ${indexed.status} <> 'PUBLISHED' AND ${isWaiting}`;
  const suspects = ofRequests
    ? `SELECT run.* FROM json_to_recordset(current_setting('outbox_relay.requests')::json) request (aggregate text, rows int),
         LATERAL (${waiting} AND ${aggregateKey} = request.aggregate ORDER BY ${orderColumns(ordering)} LIMIT request.rows) run`
    : waiting;
  return `DO ${pg.escapeLiteral(`
    DECLARE
      v_names CONSTANT text[] := ARRAY[${columns.map(([name]) => `'${name}'`)}];
      v_row record;
      v_cause text;
      v_dead jsonb := '[]';
    BEGIN
      FOR v_row IN SELECT * FROM (${suspects}) s WHERE ${unchanged} AND array_to_string(texts, '') ~ '[^[:ascii:]]' LOOP
        FOR n IN 1..cardinality(v_names) LOOP
          BEGIN
            PERFORM convert_to(v_row.texts[n], 'UTF8');
          EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
            v_cause := format('REJECTED_BEFORE_SEND: %s cannot be sent as UTF-8: %s', v_names[n], SQLERRM);
            UPDATE ${names.table}
            SET status = 'DEAD', claim_token = NULL, attempt_count = coalesce(attempt_count, 0) + 1, last_error = v_cause
            WHERE event_id = v_row.id AND ${isWaiting};
            IF FOUND THEN
              v_dead := v_dead || jsonb_build_object('cause', v_cause,
                'event_id', encode(convert_to(left(v_row.id::text, 200), current_setting('server_encoding')), 'escape'));
            END IF;
            EXIT;
          END;
        END LOOP;
        EXIT WHEN jsonb_array_length(v_dead) = 1000;
      END LOOP;
      PERFORM set_config('outbox_relay.dead', v_dead::text, true);
    END`)}`;
}

/**
 * Makes DEAD the waiting rows whose text the server cannot send: among those that a claim asks for, or else among
 * all. No relay can read such a row, so the server judges it.
 */
async function bury(outbox: Checked, log: Log, timeoutMs: number, requests?: readonly RunRequest[]): Promise<number> {
  const asked = (requests ?? []).map(({ aggregateId, maxRows }) => ({ aggregate: aggregateId, rows: maxRows + 1 }));
  const [, , [{ dead }]] = (await outbox.database.transaction(
    [
      { text: "SELECT FROM set_config('outbox_relay.requests', $1, true)", values: [JSON.stringify(asked)] },
      { text: sweep(outbox, requests !== undefined) },
      { text: "SELECT current_setting('outbox_relay.dead')::json AS dead" },
    ],
    timeoutMs,
  )) as [unknown, unknown, [{ dead: object[] }]];
  for (const row of dead) log.error({ ...deadLetter, ...row }, 'an event is DEAD, and blocks its aggregate');
  return dead.length;
}

/** It may read every waiting row, and nothing flows until it has. */
const sweepTimeoutMs = 600_000;

/** Does the work, and does it again once the rows that it could not read are DEAD. */
export function pastUnsendable<T>(
  outbox: Checked,
  log: Log,
  work: () => Promise<T>,
  requests?: readonly RunRequest[],
): Promise<T> {
  if (outbox.encoding === 'UTF8') return work();
  return work().catch(async (error) => {
    if (!isUnsendable(error)) throw error;
    // If there were none, another call has just dealt with them.
    return (await bury(outbox, log, sweepTimeoutMs, requests)) > 0
      ? pastUnsendable(outbox, log, work, requests)
      : work();
  });
}
