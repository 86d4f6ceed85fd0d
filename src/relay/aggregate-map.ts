/**
 * A map by aggregate id, for values that come and go by the thousand each second.
 *
 * A Map rebuilds its table as they do, and the collector keeps the old tables, with all that they point to, until a
 * full collection. So this one holds only numbers, and the values are in a list that forgets them at once.
 */
export class AggregateMap<Value> {
  private readonly slots = new Map<string, number>();
  private readonly values: (Value | undefined)[] = [];
  private readonly free: number[] = [];

  get size(): number {
    return this.slots.size;
  }

  keys(): Iterable<string> {
    return this.slots.keys();
  }

  get(aggregateId: string): Value | undefined {
    const slot = this.slots.get(aggregateId);
    return slot === undefined ? undefined : this.values[slot];
  }

  set(aggregateId: string, value: Value): void {
    const slot = this.slots.get(aggregateId) ?? this.free.pop() ?? this.values.length;
    this.slots.set(aggregateId, slot);
    this.values[slot] = value;
  }

  delete(aggregateId: string): void {
    const slot = this.slots.get(aggregateId);
    if (slot === undefined) return;
    this.slots.delete(aggregateId);
    this.values[slot] = undefined;
    this.free.push(slot);
  }
}
