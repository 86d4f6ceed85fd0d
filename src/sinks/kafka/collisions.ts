const LIST_MAX_AGE_MS = 5000;

/** Kafka's metrics write "." and "_" alike, so it creates no topic that differs from another only in those. */
export const unified = (topic: string): string => topic.replaceAll('.', '_');

export const collision = (topic: string, rival: string): string =>
  `Kafka topic "${topic}" cannot be created beside "${rival}", since Kafka takes "." and "_" for the same: ` +
  'route these events to another topic';

/** Finds the topic that keeps a missing one from being created. The broker says that only in its own log. */
export class Rivals {
  readonly #listTopics: () => Promise<string[]>;
  #list: { readonly at: number; readonly topics: Promise<string[]> } | undefined;

  constructor(listTopics: () => Promise<string[]>) {
    this.#listTopics = listTopics;
  }

  /** Only topics that this user may describe are found. */
  async of(topic: string): Promise<string | undefined> {
    if (!/[._]/.test(topic)) return undefined;
    if (!this.#list || performance.now() - this.#list.at > LIST_MAX_AGE_MS) {
      this.#list = { at: performance.now(), topics: this.#listTopics().catch(() => []) };
    }
    const name = unified(topic);
    return (await this.#list.topics).find((other) => other !== topic && unified(other) === name);
  }
}
