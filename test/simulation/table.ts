/** The database's clock at the start of a simulation. */
export const epoch = 1_800_000_000_000;
const rowsPerPage = 7;

const compare = (one, other) => one.listedAt - other.listedAt || one.seq - other.seq;

/** The outbox table in memory, with its two indexes. `origin` says whether a claimed row stays in the due index. */
export class Table {
  rows = new Map();
  /** Each aggregate's unpublished rows, in order. */
  queues = new Map();
  due = [];
  writers = new Set();
  lease = { holder: undefined, until: 0 };
  /** The processes that have announced themselves. */
  relays = new Map();
  /** Rows whose claim the database refuses. */
  refuses = new Set();
  /** Rows whose outcome cannot be written just now. */
  locked = new Set();
  private seq = 0;
  private clock;
  origin;

  constructor(clock, origin) {
    this.clock = clock;
    this.origin = origin;
  }

  get now() {
    return epoch + this.clock.now();
  }

  /** An application's transaction. */
  begin() {
    const id = String(++this.seq);
    const rows = [];
    return {
      insert: (
        aggregateId,
        { eventType = 'orders', status = 'PENDING', agoMs = 0, dueInMs = -agoMs, ...rest } = {},
      ) => {
        const seq = ++this.seq;
        const times = { insertedAt: this.now - agoMs, nextAttemptAt: this.now + dueInMs };
        const row = {
          eventId: `e${seq}`,
          seq,
          aggregateId,
          eventType,
          status,
          attempts: 0,
          bytes: 100,
          ...times,
          ...rest,
        };
        rows.push(Object.assign(row, { page: Math.floor(seq / rowsPerPage) }));
        this.writers.add(id);
        return row;
      },
      commit: () => {
        this.writers.delete(id);
        for (const row of rows) {
          row.dueSince = Math.max(row.nextAttemptAt, this.now - (row.committedAgoMs ?? 0));
          this.rows.set(row.eventId, row);
          const queue = this.queues.get(row.aggregateId) ?? [];
          this.queues.set(row.aggregateId, queue);
          queue.splice(queue.findLastIndex(({ seq }) => seq < row.seq) + 1, 0, row);
          this.list(row);
        }
      },
    };
  }

  insert(aggregateId, columns = {}) {
    const transaction = this.begin();
    const row = transaction.insert(aggregateId, { committedAgoMs: columns.agoMs, ...columns });
    transaction.commit();
    return row;
  }

  update(row, columns) {
    if (row.listedAt !== undefined)
      this.due.splice(
        this.search((other) => compare(other, row) < 0),
        1,
      );
    Object.assign(row, columns);
    this.list(row);
    if (row.status !== 'PUBLISHED') return;
    const queue = this.queues.get(row.aggregateId);
    queue.splice(queue.indexOf(row), 1);
    if (queue.length === 0) this.queues.delete(row.aggregateId);
  }

  isDue = (row) => row.status !== 'DEAD' && row.nextAttemptAt <= this.now;

  /** The position in the due index of the first row that is not `before`. */
  search(before) {
    let [low, high] = [0, this.due.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (before(this.due[middle])) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private list(row) {
    const inFlightAt = this.origin === 'created' ? row.insertedAt : undefined;
    const waitingAt = Math.max(row.nextAttemptAt, row.insertedAt);
    row.listedAt = { PENDING: waitingAt, FAILED: waitingAt, IN_FLIGHT: inFlightAt }[row.status];
    if (row.listedAt !== undefined)
      this.due.splice(
        this.search((other) => compare(other, row) < 0),
        0,
        row,
      );
  }
}
