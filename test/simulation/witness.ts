/** An event that is free to go may be overtaken only by those written less than this much later. */
const fairnessMs = 15_000;

/** Sees every write to a broker and every recorded outcome, and lists what breaks a guarantee. */
export class Witness {
  faults = [];
  duplicates = 0;
  /** By topic, the event written last among those that have been tried. */
  private newestTried = new Map();
  /** By aggregate, when an event was last confirmed or skipped. */
  private unblockedAt = new Map();
  private table;

  constructor(table) {
    this.table = table;
  }

  tried(messages, process) {
    const { table } = this;
    const rows = messages.map(({ eventId }) => table.rows.get(eventId));
    const [first] = rows;
    const { topic } = messages[0];
    if (messages.some((message) => message.topic !== topic))
      this.fault('split', `${first.eventId}'s write spans topics`);

    const queue = table.queues.get(first.aggregateId) ?? [];
    for (const row of rows) {
      if (row.confirmed) this.duplicates++;
      if (row.status === 'DEAD') this.fault('order', `${row.eventId} was sent though DEAD`);
      const ours = row.status === 'IN_FLIGHT' && row.token.startsWith(`${process.name}/`);
      if (!ours || row.nextAttemptAt - table.now < process.settings.publishTimeout) {
        this.fault('deadline', `${row.eventId} was sent with too little of its claim left`);
      }
    }
    const next = queue.filter((row) => row.seq <= rows.at(-1).seq && (!row.confirmed || rows.includes(row)));
    if (next.some((row, index) => row !== rows[index])) {
      this.fault('order', `${first.eventId} was sent when ${next[0].eventId} was next`);
    }

    const freeAt = Math.max(first.dueSince, this.unblockedAt.get(first.aggregateId) ?? 0);
    const newest = this.newestTried.get(topic);
    if (newest && newest.insertedAt >= freeAt + fairnessMs) {
      const lateMs = Math.round(newest.insertedAt - freeAt);
      this.fault('starved', `${first.eventId} of ${first.aggregateId} was overtaken by an event ${lateMs} ms newer`);
    }
    first.triedAt ??= table.now;
    if (!newest || first.insertedAt > newest.insertedAt) this.newestTried.set(topic, first);
    // The rest of a write goes with its first event, and overtakes only those that are tried at a later moment.
    const last = rows.at(-1);
    process.clock.after(0, () => {
      if (last.insertedAt > this.newestTried.get(topic).insertedAt) this.newestTried.set(topic, last);
    });
  }

  confirmed(messages) {
    for (const { eventId } of messages) this.table.rows.get(eventId).confirmed = true;
    this.unblocked(messages[0].key);
  }

  unblocked(aggregateId) {
    this.unblockedAt.set(aggregateId, this.table.now);
  }

  settled(row, status) {
    if (status === 'PUBLISHED' && !row.confirmed)
      this.fault('lost', `${row.eventId} was marked before it was confirmed`);
  }

  private fault(kind, text) {
    if (this.faults.filter((fault) => fault.kind === kind).length < 3) this.faults.push({ kind, text });
  }
}
