/** What a relay serves at `/status`, and the operator turns into the resource's status. */
export interface RelayReport {
  /** The schema was checked and every sink was reached, once. It never goes back to false. */
  readonly ready: boolean;
  /** Holds the lease. */
  readonly leader: boolean;
  /** Claims nothing, because another process holds the lease in `SingleInstance`. */
  readonly standby: boolean;
  readonly schemaVersion?: number;
  /** What is wrong now, in plain words. */
  readonly problems: readonly RelayProblem[];
  /** From the leader alone. */
  readonly backlog?: {
    /** PENDING, IN_FLIGHT and FAILED rows. */
    readonly pending: number;
    readonly dead: number;
    readonly blockedAggregates: number;
    /** When the oldest unpublished row was written, in RFC 3339. */
    readonly oldest?: string;
  };
}

export const problemReasons = [
  'CaptureBroken',
  'CaptureGap',
  'CleanupBlocked',
  'DatabaseUnavailable',
  'EventBlocked',
  'EventsVanishing',
  'OwnerConflict',
  'SinkUnavailable',
  'TableUnusable',
] as const;

export interface RelayProblem {
  readonly reason: (typeof problemReasons)[number];
  readonly message: string;
}
