import { ConfigError } from '../../../spec/errors.ts';
import { quoted } from '../draft.ts';

/** A reference to a config provider, such as `${env:NAME}`, or to a variable that some script was to fill in. */
export const isUnresolved = (value: string): boolean => /\$\{(?!routedByValue\})[^}]*\}/.test(value);

/** A connector's or a worker's settings. It remembers which were read, so that the rest can be named. */
export class Settings {
  readonly #values: ReadonlyMap<string, string>;
  readonly #read: Set<string>;
  readonly #prefix: string;

  constructor(values: ReadonlyMap<string, string> = new Map(), prefix = '', read = new Set<string>()) {
    this.#values = values;
    this.#prefix = prefix;
    this.#read = read;
  }

  /** The settings whose names go on after `prefix`. */
  under(prefix: string): Settings {
    return new Settings(this.#values, this.#prefix + prefix, this.#read);
  }

  /** A setting's whole name. */
  nameOf(key: string): string {
    return this.#prefix + key;
  }

  /** Trimmed, as Kafka Connect does. An empty value is none. */
  raw(key: string): string | undefined {
    this.#read.add(this.nameOf(key));
    return this.#values.get(this.nameOf(key))?.trim() || undefined;
  }

  /** For a setting that the manifest cannot do without. */
  text(key: string): string | undefined {
    const value = this.raw(key);
    if (value === undefined || !isUnresolved(value)) return value;
    throw new ConfigError(`${this.nameOf(key)} is filled in from elsewhere: write its value into a copy of the file`);
  }

  list(key: string): string[] {
    return (this.text(key) ?? '').split(',').flatMap((item) => item.trim() || []);
  }

  flag(key: string): boolean | undefined {
    const value = this.text(key)?.toLowerCase();
    if (value === undefined) return undefined;
    if (value === 'true' || value === 'false') return value === 'true';
    throw new ConfigError(`${this.nameOf(key)} must be true or false`);
  }

  /** A regular expression that must match the whole of a text. */
  pattern(key: string, source: string, flags = ''): RegExp {
    const isCaseless = source.startsWith('(?i)');
    const translated = source
      .replace(/^\(\?i\)/, '')
      .replaceAll('(?P<', '(?<')
      .replace(/\\Q(.*?)\\E/g, (_, text: string) => text.replace(/\W/g, '\\$&'));
    try {
      // JavaScript would read these as plain letters.
      if (/\\[pPAzZhHR]/.test(translated.replaceAll('\\\\', ''))) throw new SyntaxError();
      return new RegExp(`^(?:${translated})$`, isCaseless ? 'i' : flags);
    } catch {
      throw new ConfigError(`${this.nameOf(key)}: cannot read the regular expression ${quoted(source)}`);
    }
  }

  /** The names, without the prefix, that nothing has read. */
  unread(): string[] {
    const rest = [...this.#values.keys()].filter((name) => name.startsWith(this.#prefix) && !this.#read.has(name));
    return rest.map((name) => name.slice(this.#prefix.length));
  }
}

/** A Java class without its package. Kafka Connect takes either. */
export const simpleName = (className: string): string => className.slice(className.lastIndexOf('.') + 1);
