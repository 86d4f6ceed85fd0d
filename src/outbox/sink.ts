/** One event, routed and formatted. A sink adds only what its protocol needs. */
export interface Message {
  /** Unique within its outbox, so an id by which a broker or a receiver drops duplicates derives from it. */
  readonly eventId: string;
  /** The id that consumers see. It has any length and characters, and another event may have it too. */
  readonly shownId: string;
  /** RFC 3339, with microseconds. */
  readonly occurredAt: string;
  /** How often a person has replayed the event. A retry leaves it as it is. */
  readonly replays: number;
  /** Users' text, unchecked: the sink knows which topics its protocol can carry. */
  readonly topic: string;
  readonly key: string;
  /** Where the protocol allows it, no key is written. `key` still chooses the partition. */
  readonly keyless?: true | undefined;
  /** Text goes out as UTF-8. `null` is a tombstone, or an empty body where there is no such thing. */
  readonly value: string | Buffer | null;
  /** Name, value, name, value… Names are unique in any case. Both may be users' text. */
  readonly headers: readonly string[];
  /**
   * CloudEvents attributes as name, value… with bare names, which the sink maps by its protocol's binding.
   * `datacontenttype` is never among them: it is the `content-type` header.
   */
  readonly cloudEvent: readonly string[] | null;
}

/**
 * What became of the start of a run. `cause` ends up in logs and in `last_error`, so it is built from chosen
 * fields and never quotes a payload, a credential or a reply's body.
 *
 * `scope` names the unit that fails and recovers as one, such as a Kafka partition. It defaults to the topic.
 */
export type Outcome =
  /** The broker stored the first `count` messages, at least one. */
  | { readonly kind: 'CONFIRMED'; readonly count: number; readonly scope?: string }
  /** May have been stored. `outage` marks a timeout, a disconnect or a code that the broker calls retriable. */
  | { readonly kind: 'AMBIGUOUS'; readonly cause: string; readonly outage: boolean; readonly scope?: string }
  /** The protocol cannot carry the first message. */
  | { readonly kind: 'REJECTED_BEFORE_SEND'; readonly cause: string }
  /**
   * The broker refused the first message, not a neighbour in its batch. `unexplained` marks an answer that does not
   * name this message's own size or form as the cause, so that a broken destination might give it to every message.
   */
  | { readonly kind: 'REJECTED_AFTER_BROKER'; readonly cause: string; readonly unexplained?: true }
  /** Not stored, and not the message's fault. */
  | { readonly kind: 'UNAVAILABLE'; readonly cause: string; readonly retryAfterMs?: number }
  /** `mayStart` said no before anything was written. */
  | { readonly kind: 'NOT_STARTED' };

/** The broker was reached, and lacks the one queue or topic that the sink's settings name. */
export class DestinationMissing extends Error {}

export interface Sink {
  /**
   * Writes the longest prefix of `run` that it can write all or nothing, which for most protocols is one message.
   * A run is consecutive events of one aggregate and one topic. Thousands of calls may be open at once, one per
   * aggregate; the sink batches and bounds them, and one topic's trouble delays no other.
   *
   * The sink asks `mayStart` just before a run's first try, and answers within the publish timeout of that yes,
   * retries included. The promise never rejects.
   */
  publish(run: readonly Message[], mayStart: () => boolean): Promise<Outcome>;
  /** Resolves if the broker can be reached and accepts our credentials, else rejects with a cause fit to show. */
  probe(): Promise<void>;
  /** For `doctor`, without writing or creating anything: why `topic` could not be published to, if that can be told. */
  checkTopic(topic: string): Promise<string | undefined>;
  /** Whether the sink or its broker acts on this lower-case header, so that a row may not set it. */
  reservesHeader(name: string): boolean;
  /** Leaves no socket or timer behind. */
  close(): Promise<void>;
}

/** A key of a Secret or ConfigMap. */
export interface KeyRef {
  readonly name: string;
  readonly key: string;
}

export interface TlsRefs {
  readonly caSecretRef?: KeyRef | undefined;
  readonly caConfigMapRef?: KeyRef | undefined;
  readonly certSecretRef?: KeyRef | undefined;
  readonly keySecretRef?: KeyRef | undefined;
}

/** Options for Node's `tls.connect`, checked and in PEM. A client passes on all of them. */
export interface TlsMaterial {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly allowPartialTrustChain?: boolean;
}

/** Reads afresh on every call. Calling it for each new connection is how a rotation takes effect. */
export interface Credentials {
  secret(ref: KeyRef): Promise<string>;
  tls(refs: TlsRefs): Promise<TlsMaterial>;
}

/** What a sink is made with, beside its own settings. Making one opens no connection. */
export interface SinkContext {
  readonly credentials: Credentials;
  readonly publishTimeoutMs: number;
  /** Epoch milliseconds by the database's clock, which the relay trusts over its own. The default is its own. */
  readonly now?: () => number;
}
