import { beginning, earlier, isBefore } from '../outbox/place.ts';
import type { Due, Place, Progress } from '../outbox/store.ts';
import type { Destination, SinkShare } from './destination.ts';
import { tuning } from './tuning.ts';

interface Bookmark {
  place: Place;
  /** The destination that had no place in the line. */
  readonly destination: Destination;
}

/**
 * How far the due events have been taken. The front is the furthest place seen. A destination that has no place left
 * in the line gets a bookmark: the front moves on for the sake of the others, and its events are found again from there.
 */
export class Bookmarks {
  front: Place = beginning;
  private readonly marks = new Map<Destination | SinkShare, Bookmark>();

  get any(): boolean {
    return this.marks.size > 0;
  }

  get progress(): Progress {
    let takenTo = this.front;
    for (const { place } of this.marks.values()) takenTo = earlier(takenTo, place);
    return { takenTo, seenTo: this.front };
  }

  /** Every event of this destination from the returned place on is yet to be found. */
  placeOf(destination: Destination): Place {
    return this.markOf(destination) ?? this.front;
  }

  markOf(destination: Destination): Place | undefined {
    if (this.marks.size === 0) return undefined;
    const own = this.marks.get(destination)?.place;
    const shared = this.marks.get(destination.sink)?.place;
    return own && shared ? earlier(own, shared) : (own ?? shared);
  }

  /** The earliest bookmark of a destination that `wants` more. */
  earliest(wants: (destination: Destination) => boolean): Place | undefined {
    let found: Place | undefined;
    for (const { place, destination } of this.marks.values()) {
      if (wants(destination)) found = found ? earlier(found, place) : place;
    }
    return found;
  }

  /** Notes that the destination's events from `place` on were passed over. */
  mark(destination: Destination, place: Place): void {
    const known = this.markOf(destination);
    if (known && !isBefore(place, known)) return;
    const own = this.marks.has(destination) || this.marks.size < tuning.polls.maxBookmarks;
    this.marks.set(own ? destination : destination.sink, { place, destination });
  }

  /** Moves on the bookmarks that lie within what was found, and the front. */
  advance({ from, upTo, end }: Due): void {
    // At the end the front may move back, as it must when the database's clock has.
    if (end || isBefore(this.front, upTo)) this.front = upTo;
    for (const [key, mark] of this.marks) {
      if (!isBefore(mark.place, from) && isBefore(mark.place, upTo)) mark.place = upTo;
      if (!isBefore(mark.place, this.front)) this.marks.delete(key);
    }
  }

  clear(): void {
    this.front = beginning;
    this.marks.clear();
  }
}
