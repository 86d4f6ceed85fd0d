/** What a manifest's reader must be told. `unhonoured` is a setting whose effect the relay does not have. */
export interface Remark {
  readonly kind: 'guess' | 'note' | 'unhonoured';
  /** The field that it is about, such as `spec.capture.topic`. Empty for the whole manifest. */
  readonly path: string;
  readonly text: string;
  /** It bears on which events are sent, or how they look, so it is said on the terminal as well. */
  readonly loud: boolean;
}

type Tree = { [field: string]: unknown };

/** A manifest in the making, with remarks on its fields. The fields come out in the order in which they were set. */
export class Draft {
  readonly manifest: Tree = {};
  readonly remarks: Remark[] = [];

  /** The steps of `path` are our own field names. `undefined` sets nothing. */
  set(path: string, value: unknown): void {
    if (value === undefined) return;
    const steps = path.split('.');
    const last = steps.pop() as string;
    let parent = this.manifest;
    for (const step of steps) {
      parent[step] ??= {};
      parent = parent[step] as Tree;
    }
    parent[last] = value;
  }

  guess(path: string, value: unknown, why: string, { loud = false } = {}): void {
    this.set(path, value);
    this.#add({ kind: 'guess', path, text: why, loud });
  }

  note(path: string, text: string, { loud = false } = {}): void {
    this.#add({ kind: 'note', path, text, loud });
  }

  unhonoured(setting: string, consequence: string): void {
    this.#add({ kind: 'unhonoured', path: '', text: `${setting}: ${consequence}`, loud: true });
  }

  #add(remark: Remark): void {
    if (!this.remarks.some(({ path, text }) => path === remark.path && text === remark.text)) this.remarks.push(remark);
  }
}

/** A user's name or value inside a sentence. */
export const quoted = (text: string): string => JSON.stringify(text);

/** Text that a capture's template takes as it is. */
export const literal = (text: string): string => text.replace(/[{}\\]/g, '\\$&');
