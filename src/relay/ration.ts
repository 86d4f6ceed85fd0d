interface Rate {
  readonly perSecond: number;
  readonly burst: number;
}

/** Allows something at a steady rate, after a first burst. */
export class Ration {
  private spentUntil = 0;
  private readonly rate: Rate;

  constructor(rate: Rate) {
    this.rate = rate;
  }

  spend(now: number): void {
    this.spentUntil = Math.max(this.spentUntil, now) + 1000 / this.rate.perSecond;
  }

  refill(): void {
    this.spentUntil = 0;
  }

  allows(now: number): boolean {
    return this.spentUntil - now < (this.rate.burst * 1000) / this.rate.perSecond;
  }
}
