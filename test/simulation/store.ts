import { RowRefused, RowsLocked, type Store, statuses } from '../../src/outbox/store.ts';
import { DueFinder } from '../../src/stores/common/finder.ts';
import { Silences } from '../../src/stores/common/silences.ts';

/**
 * One process's store on the model table, with every method and the real finder. A call takes effect between two
 * delays. Reading costs time by the row, so a small table can stand for a large one.
 */
export function modelStore(table, process): Store {
  const { name, settings, clock, latency, costs, trouble } = process;
  const isOwn = (row) => row.status === 'IN_FLIGHT' && !table.isDue(row) && row.token.startsWith(`${name}/`);
  let claims = 0;

  async function call(kind, work) {
    await clock.sleep(latency());
    if (trouble(kind) === 'refused') throw new Error('the database is away');
    const cost = { ms: 0 };
    const result = work(cost);
    process.calls[kind] = (process.calls[kind] ?? 0) + 1;
    process.busyMs += cost.ms;
    await clock.sleep(latency() + cost.ms);
    if (trouble(kind) === 'replyLost') throw new Error('the connection was lost');
    return result;
  }

  const asHead = ({ aggregateId, eventType }, since, until, rows) => ({
    ...{ aggregateId, eventType, logicalDestination: null, routeTopic: null, routeKey: null },
    ...{ since, until, rows },
  });

  /** Of the aggregates of these rows, those whose head is free. */
  function freeHeads(rows, timeOf, cost) {
    const found = [];
    for (const [aggregateId, seen] of Map.groupBy(rows, (row) => row.aggregateId)) {
      cost.ms += costs.probeMs;
      const head = table.queues.get(aggregateId).find((row) => !isOwn(row));
      if (!table.isDue(head)) continue;
      found.push({ ...asHead(head, timeOf(seen[0]), timeOf(seen.at(-1)), seen.length), exact: head === seen[0] });
    }
    return found;
  }

  function listed({ from, to, maxRows }, cost) {
    const rows = [];
    const before = (row) => row.listedAt < from.at || (row.listedAt === from.at && row.page < from.tie);
    for (let index = table.search(before); rows.length < maxRows; index++) {
      const row = table.due[index];
      if (!row || row.listedAt > Math.min(to ?? Infinity, table.now)) break;
      if (table.isDue(row)) rows.push(row);
      cost.ms += costs.rowMs;
    }
    return rows;
  }

  function page(rows, { maxRows, check }, cost, taken = new Set()) {
    const left = rows.filter((row) => !taken.has(row));
    const heads = check
      ? freeHeads(left, (row) => row.listedAt, cost)
      : left.map((row) => asHead(row, row.listedAt, row.listedAt, 1));
    const last = rows.length === maxRows ? { at: rows.at(-1).listedAt, tie: rows.at(-1).page } : null;
    return { heads, rows: rows.length, headsFirst: heads.filter(({ exact }) => exact).length, last, now: table.now };
  }

  const mayClaim = () => !settings.singleInstance || (table.lease.holder === name && table.lease.until > table.now);

  const reads = {
    listsOrphans: table.origin === 'created',
    due: (request) => call('find', (cost) => page(listed(request, cost), request, cost)),
    canClaimLone: true,
    claimLone: (request) =>
      call('claim', (cost) => {
        const rows = listed({ ...request, to: null }, cost);
        const lone = rows.filter((row) => mayClaim() && table.queues.get(row.aggregateId).length === 1);
        let bytes = 0;
        const taken = lone.filter((row) => {
          bytes += row.bytes;
          return bytes - row.bytes < request.maxBytes;
        });
        if (taken.some((row) => table.refuses.has(row))) throw new RowRefused('a constraint objects');
        cost.ms += rows.length * costs.probeMs;
        process.requests += taken.length;
        process.claimedLone += taken.length;
        const rest = page(rows, { ...request, check: true }, cost, new Set(taken));
        const token = `${name}/${++claims}`;
        return { ...rest, lone: lone.length, claimed: { token, rows: taken.map((row) => take(row, token)) } };
      }),
    unlisted: ({ orphans, maxHeads }) =>
      call('unlisted', (cost) => {
        const waiting = orphans ? [...table.queues.values()].flat() : [];
        cost.ms += waiting.length * costs.rowMs;
        const inFlight = waiting.filter(({ status }) => status === 'IN_FLIGHT').sort((a, b) => a.seq - b.seq);
        const leftMs = inFlight.map((row) => row.nextAttemptAt - table.now).filter((ms) => ms > 0);
        const heads = freeHeads(inFlight.filter(table.isDue), (row) => row.insertedAt, cost).slice(0, maxHeads);
        return { heads, orphanFreeMs: Math.min(settings.inFlightTimeout, ...leftMs) };
      }),
    dueAnew: (aggregateIds) =>
      call('settle', () => {
        for (const head of aggregateIds.map((id) => table.queues.get(id)?.[0])) {
          if (head?.status === 'PENDING' && table.isDue(head)) table.update(head, { nextAttemptAt: table.now });
        }
      }),
    writers: () => call('find', () => ({ ids: [...table.writers], now: table.now })),
  };
  const finder = new DueFinder(reads, clock, settings.batchSize);
  const silences = new Silences();

  function claim(requests, maxBytes) {
    const token = `${name}/${++claims}`;
    const runs = [];
    process.requests += requests.length;
    let bytes = 0;
    for (const { aggregateId, maxRows, writtenBy, behind } of requests) {
      if (bytes >= maxBytes) break;
      const run = { rows: [], next: null };
      runs.push(run);
      for (const row of mayClaim() ? (table.queues.get(aggregateId) ?? []) : []) {
        if (row.status === 'IN_FLIGHT' && behind.includes(row.token)) continue;
        if (!table.isDue(row)) break;
        const full = run.rows.length === maxRows || bytes >= maxBytes || run.rows[0]?.status === 'FAILED';
        if (full || row.insertedAt > writtenBy) {
          if (run.rows.length > 0) run.next = asHead(row, row.insertedAt, row.insertedAt, 1);
          break;
        }
        if (table.refuses.has(row)) throw new RowRefused('a constraint objects');
        run.rows.push(row);
        bytes += row.bytes;
      }
    }
    for (const run of runs) run.rows = run.rows.map((row) => take(row, token));
    return { token, runs };
  }

  function take(row, token) {
    if (row.status === 'IN_FLIGHT') row.dueSince = row.nextAttemptAt;
    table.update(row, { status: 'IN_FLIGHT', token, nextAttemptAt: table.now + settings.inFlightTimeout });
    const { eventId, aggregateId, eventType, attempts, bytes, insertedAt, spared = false, payload = '{}' } = row;
    return {
      ...{ eventId, aggregateId, eventType, attempts, bytes, payload },
      ...{ occurredAt: '', correlationId: eventId, idempotencyKey: eventId, neverDue: false, replays: 0 },
      ...{ headers: null, canonical: null, envelope: null, writtenAt: insertedAt, ageMs: table.now - insertedAt },
      ...{ shownId: eventId, payloadBytes: null, contentType: null, routeTopic: null, routeKey: null },
      spared,
    };
  }

  function settle(token, settlements) {
    const lost = [];
    const locked = settlements.map(({ eventId }) => eventId).filter((id) => table.locked.has(table.rows.get(id)));
    for (const { eventId, status, usesAttempt, delayMs } of settlements) {
      const row = table.rows.get(eventId);
      if (table.locked.has(row)) continue;
      if (row?.status !== 'IN_FLIGHT' || ![token].flat().includes(row.token)) {
        lost.push(eventId);
        continue;
      }
      process.onSettle(row, status);
      const nextAttemptAt = status === 'PENDING' ? row.insertedAt : table.now + (delayMs ?? 0);
      const attempts = row.attempts + Number(usesAttempt ?? status === 'PUBLISHED');
      if (status === 'FAILED') row.dueSince = nextAttemptAt;
      table.update(row, {
        status,
        token: undefined,
        nextAttemptAt,
        attempts,
        spared: row.spared || usesAttempt === false,
      });
    }
    if (locked.length > 0) throw new RowsLocked(locked);
    return lost;
  }

  return {
    open: () => call('open', () => ({ schemaVersion: 4, adopted: table.origin === 'adopted' })),
    startFinding: () => finder.startFinding(),
    findDue: (from, allowance) => finder.findDue(from, allowance),
    findsLoneEvents: () => finder.findsLoneEvents(),
    findOverlooked: (progress) => finder.findOverlooked(progress),
    handOver: (aggregateIds) => finder.handOver(aggregateIds),
    claim: (requests, maxBytes) => call('claim', () => claim(requests, maxBytes)),
    settle: (token, settlements) => call('settle', () => settle(token, settlements)),
    pardon: (eventId, attempts, giveBack) =>
      call('settle', () => {
        const row = table.rows.get(eventId);
        if (row?.status !== 'FAILED' || row.attempts !== attempts) return false;
        table.update(row, {
          attempts: attempts - giveBack,
          nextAttemptAt: table.now,
          dueSince: table.now,
          spared: true,
        });
        return true;
      }),
    verify: async () => {},
    holdLease: (durationMs) =>
      call('lease', () => {
        const held = table.lease.holder === name || table.lease.until <= table.now;
        if (held) table.lease = { holder: name, until: table.now + durationMs };
        table.relays.delete(name);
        silences.note([...table.relays.values()], table.now);
        table.relays.set(name, { holder: name, until: table.now + durationMs });
        return held;
      }),
    announce: (durationMs) =>
      call('lease', () => void table.relays.set(name, { holder: name, until: table.now + durationMs })),
    conflict: () => undefined,
    silences: () => silences.count,
    releaseLease: () =>
      call('lease', () => {
        table.relays.delete(name);
        if (table.lease.holder === name) table.lease = { holder: undefined, until: 0 };
      }),
    async *reap(retentionMs) {
      yield await call('reap', () => {
        const isOld = (row) => row.status === 'PUBLISHED' && row.insertedAt < table.now - retentionMs;
        return [...table.rows.values()].filter((row) => isOld(row) && table.rows.delete(row.eventId)).length;
      });
    },
    countVanished: async () => 0,
    backlog: () =>
      call('backlog', () => {
        const counts = Object.fromEntries(statuses.map((status) => [status, 0]));
        for (const { status } of table.rows.values()) counts[status]++;
        const lags = { lag: [], oldest: undefined, liveLagSeconds: 0, oldestSnapshot: { seconds: 0, transactions: 0 } };
        return { counts, blockedAggregates: counts.FAILED + counts.DEAD, ...lags };
      }),
    now: () => table.now,
    close: async () => {},
  };
}
