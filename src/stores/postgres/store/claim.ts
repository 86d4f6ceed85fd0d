import { metadataColumns } from '../../../outbox/columns.ts';
import type { CanonicalColumns, Claimed, ClaimedRun, Row, RunRequest } from '../../../outbox/store.ts';
import type { Settings } from '../../../spec/settings.ts';
import type { Statement } from '../pool.ts';
import { orderColumns } from '../queryable.ts';
import { claimGuard, type Guard } from './guard.ts';
import { aggregateKey, arrayOf, type Checked, isDue, microsOf, milliseconds, opaqueStatus, timeOf } from './outbox.ts';
import { blameTriggers, noteClaimed, readBackClaim } from './read-back.ts';

export type ClaimRuns = (
  requests: readonly RunRequest[],
  maxBytes: number,
  sequenceAtLeast: string,
) => Promise<Claimed>;

const isCanonical = `num_nonnulls(envelope_bytes, ${metadataColumns.join(', ')}) > 0`;

/** `octet_length` reads the length of a text or bytea value without fetching it. */
const lengthOf = (columns: readonly string[]): string =>
  columns.map((column) => `coalesce(octet_length(${column}::text), 0)::bigint`).join(' + ');

const rowBytes = `${lengthOf(['event_id', 'aggregate_id', 'event_type', 'correlation_id', 'idempotency_key', 'headers'])}
  + CASE WHEN ${isCanonical} THEN coalesce(octet_length(envelope_bytes), 0) + ${lengthOf(metadataColumns)}
    ELSE ${lengthOf(['payload'])} END`;

/** A failure that used no attempt leaves its cause, and also a time if the event may have arrived. */
const wasSpared = `(outage_at IS NOT NULL OR (last_error LIKE ANY ('{UNAVAILABLE:%,REJECTED_AFTER_BROKER:%}')) IS TRUE)`;
const millisecondsSince = (time: string): string =>
  `round((date_part('epoch', now()) - date_part('epoch', ${time})) * 1000)`;

const writtenAt = microsOf("greatest(least(inserted_at, now()), 'epoch')");

/**
 * The one statement on which order rests. It takes, of each aggregate, an unbroken run of due rows from its head.
 *
 * A row counts as locked only if the lock landed on the very version that the snapshot saw, and a run ends at the
 * first row that does not. So two claims that race for an aggregate never leave a gap, and the update, by the same
 * ctid, needs no second look.
 */
function statement(outbox: Checked, settings: Settings, guard: Guard): string {
  const { names, ordering, indexed, unchanged, triggers } = outbox;
  const order = orderColumns(ordering).join(', ');
  const fits = `bytes <= ${settings.maxEventBytes}`;
  // A sum of int is a bigint, which is much faster than the numeric that a sum of bigint is.
  const sent = `CASE WHEN ${fits} THEN bytes::int ELSE 0 END`;
  const bounded = (column: string): string =>
    `CASE WHEN ${fits} THEN ${column}::text ELSE substr(${column}::text, 1, 200) END`;
  return `
    WITH seen AS (
      SELECT request.n, request.max_rows, row.*
      FROM unnest($1::text[], $2::int[], $3::text[], $6::float8[]) WITH ORDINALITY request (id, max_rows, behind, written_by, n),
      LATERAL (
        SELECT ctid AS tid, ${order}, ${isDue} AS due, status = 'FAILED' AS retry,
          (inserted_at > ${timeOf('request.written_by')} AND inserted_at <= now()) IS NOT TRUE AS in_turn,
          next_attempt_at = 'infinity' AS never_due, ${rowBytes} AS bytes
        FROM ${names.table}
        WHERE ${aggregateKey} = request.id AND ${indexed.status} <> 'PUBLISHED'
          AND (request.behind IS NULL
            OR (${opaqueStatus} = 'IN_FLIGHT' AND claim_token = ANY (request.behind::uuid[])) IS NOT TRUE)
        ORDER BY ${order}
        LIMIT request.max_rows + 1
      ) row
      WHERE ${guard.condition} AND ${unchanged}
    ), ranked AS (
      SELECT n, ${order}, tid, bytes, never_due, row_number() OVER run AS place, bool_and(due AND in_turn) OVER run AS due,
        -- A row that has failed goes alone, or each retry would write all its followers twice.
        CASE WHEN first_value(retry) OVER run THEN 1 ELSE max_rows END AS max_rows,
        lead(CASE WHEN due THEN tid END) OVER run AS next
      FROM seen
      WINDOW run AS (PARTITION BY n ORDER BY ${order} ROWS UNBOUNDED PRECEDING)
    ), budgeted AS (
      SELECT n, tid, bytes, never_due, place, next,
        sum(${sent}) OVER (ORDER BY n, ${order} ROWS UNBOUNDED PRECEDING) - ${sent} AS bytes_before
      FROM ranked WHERE due AND place <= max_rows
    ), locked AS MATERIALIZED (
      SELECT *, (SELECT ctid FROM ${names.table} WHERE ctid = tid FOR UPDATE SKIP LOCKED) AS held
      FROM budgeted WHERE bytes_before < $5
    ), unbroken AS (
      SELECT *, row_number() OVER run AS places_held, (lead(place) OVER run = place + 1) IS NOT TRUE AS last
      FROM locked WHERE held = tid
      WINDOW run AS (PARTITION BY n ORDER BY place ROWS UNBOUNDED PRECEDING)
    )
    UPDATE ${names.table} event
    SET status = 'IN_FLIGHT', claim_token = $4, next_attempt_at = now() + ${milliseconds(String(settings.inFlightTimeout))}
    FROM (
      SELECT n, place, CASE WHEN last THEN next END AS next, bytes, never_due, tid FROM unbroken WHERE place = places_held
    ) claimed
    WHERE event.ctid = claimed.tid
      ${triggers.length > 0 ? `AND ${noteClaimed(outbox, 'SELECT tid FROM unbroken WHERE place = places_held')}` : ''}
    RETURNING n::int, nullif(place, 1)::int,
      CASE WHEN claimed.next IS NOT NULL THEN (
        SELECT json_build_object('eventType', substr(event_type::text, 1, 1000),
          'logicalDestination', substr(logical_destination::text, 1, 1000), 'since', ${writtenAt} / 1000::float8)
        FROM ${names.table} WHERE ctid = claimed.next) END,
      bytes::float8, event_id::text, ${bounded('event_type')},
      CASE WHEN occurred_at >= '0001-01-01Z' AND occurred_at < '10000-01-01Z'
        THEN to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') END,
      ${bounded('correlation_id')}, ${bounded('idempotency_key')},
      CASE WHEN ${fits} AND NOT ${isCanonical} THEN payload::text END,
      CASE WHEN ${fits} THEN headers::text END,
      CASE WHEN ${fits} AND ${isCanonical}
        THEN json_build_object(${metadataColumns.map((column) => `'${column}', ${column}::text`).join(', ')}) END,
      CASE WHEN ${fits} THEN encode(envelope_bytes, 'base64') END,
      nullif(attempt_count, 0)::int, replay_count, ${millisecondsSince('coalesce(inserted_at, occurred_at)')},
      nullif(${wasSpared}, false), nullif(never_due, false), ${writtenAt}::float8`;
}

type Returned = [
  request: number,
  place: number | null,
  next: ClaimedRun['next'],
  bytes: number,
  eventId: string,
  eventType: string,
  occurredAt: string | null,
  correlationId: string | null,
  idempotencyKey: string | null,
  payload: string | null,
  headers: string | null,
  canonical: CanonicalColumns | null,
  envelope: string | null,
  attempts: number | null,
  replays: number | null,
  ageMs: number,
  spared: true | null,
  neverDue: boolean | null,
  writtenAt: number,
];

export function createClaim(outbox: Checked, settings: Settings): ClaimRuns {
  const guard = claimGuard(outbox, settings, 7);
  const text = statement(outbox, settings, guard);
  return async (requests, maxBytes, sequenceAtLeast) => {
    const token = outbox.tokens.next();
    const claim: Statement = {
      text,
      frequent: true,
      rowMode: 'array',
      values: [
        arrayOf(requests.map(({ aggregateId }) => aggregateId)),
        `{${requests.map(({ maxRows }) => maxRows)}}`,
        requests.some(({ behind }) => behind.length > 0) ? requests.map(({ behind }) => `{${behind}}`) : [],
        token,
        maxBytes,
        `{${requests.map(({ writtenBy }) => Math.ceil(writtenBy * 1000))}}`,
        ...guard.values(sequenceAtLeast),
      ],
    };
    const [returned] = (await outbox.database
      .transaction(outbox.triggers.length > 0 ? [claim, readBackClaim(outbox, token)] : [claim])
      .catch((error) => blameTriggers(outbox, error))) as [Returned[]];

    // RETURNING promises no order, so each row says where it belongs.
    const runs = requests.map(() => ({ rows: [] as Row[], next: null as ClaimedRun['next'] }));
    let bytes = 0;
    let reached = 0;
    for (const values of returned) {
      const { 0: n, 1: later, 2: next, 3: size } = values;
      const place = later ?? 1;
      const run = runs[n - 1] as (typeof runs)[number];
      // Most runs have one row, and an empty array would grow by seventeen.
      if (run.rows.length === 0) run.rows = Array(place);
      run.rows[place - 1] = toRow(values, (requests[n - 1] as RunRequest).aggregateId);
      if (next) run.next = next;
      if (size <= settings.maxEventBytes) bytes += size;
      reached = Math.max(reached, n);
    }
    // The driver's objects may have grown old while they waited, and would then keep these alive until a full collection.
    returned.length = 0;
    return { token, runs: bytes >= maxBytes ? runs.slice(0, reached) : runs };
  };
}

function toRow(values: Returned, aggregateId: string): Row {
  const [, , , bytes, eventId, eventType, occurredAt, correlationId, idempotencyKey, payload, headers] = values;
  const [, , , , , , , , , , , canonical, envelope, attempts, replays, ageMs, spared, neverDue, written] = values;
  return {
    eventId,
    aggregateId,
    eventType,
    occurredAt,
    // An ORM writes a blank field as empty text, and events that shared that key would pass for one.
    correlationId: correlationId || eventId,
    idempotencyKey: idempotencyKey || eventId,
    payload,
    headers,
    canonical,
    envelope: envelope === null ? null : Buffer.from(envelope, 'base64'),
    bytes,
    neverDue: neverDue ?? false,
    attempts: attempts ?? 0,
    replays: replays ?? 0,
    writtenAt: written / 1000,
    ageMs: Number.isFinite(ageMs) ? Math.max(0, ageMs) : 0,
    spared: spared !== null,
  };
}
