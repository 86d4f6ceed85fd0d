/** Debezium Server's names for its formats, and the converters that they stand for. */
const converters = new Map([
  ['json', 'JsonConverter'],
  ['jsonbytearray', 'JsonConverter'],
  ['simplestring', 'StringConverter'],
  ['binary', 'BinaryDataConverter'],
]);

const renamed: [RegExp, string][] = [
  [/^(debezium\.source|quarkus\.debezium)\./, ''],
  [/^debezium\.(?=transforms|predicates)/, ''],
  [/^debezium\.sink\.kafka\.producer\./, 'producer.override.'],
  [/^debezium\.format\.(key|value|header)\./, '$1.converter.'],
];

/** The settings of Debezium Server, or of Debezium in a Quarkus application, under Kafka Connect's names. */
export function fromServer(given: ReadonlyMap<string, string>): Map<string, string> | undefined {
  if (!given.has('debezium.source.connector.class') && !given.has('quarkus.debezium.connector.class')) return undefined;
  const values = new Map<string, string>();
  const ours = [...given].filter(([name]) => /^(%prod\.)?(quarkus\.)?debezium\./.test(name));
  // The production profile wins over the plain setting, wherever it stands.
  ours.sort(([a], [b]) => Number(a.startsWith('%')) - Number(b.startsWith('%')));
  for (const [written, value] of ours) {
    const name = written.replace(/^%prod\./, '');
    const [pattern, replacement] = renamed.find(([each]) => each.test(name)) ?? [/^/, ''];
    // Quarkus would expand ${…} itself, so these files escape it.
    values.set(name.replace(pattern, replacement), value.replace(/[$\\]\$\{/g, '${'));
  }
  const shared = values.get('debezium.format.schemas.enable');
  values.delete('debezium.format.schemas.enable');
  for (const part of ['key', 'value', 'header']) {
    const format = values.get(`debezium.format.${part}`)?.trim() ?? 'json';
    values.delete(`debezium.format.${part}`);
    values.set(`${part}.converter`, converters.get(format.toLowerCase()) ?? format);
    const enable = `${part}.converter.schemas.enable`;
    if (shared !== undefined && !values.has(enable)) values.set(enable, shared);
  }
  return values;
}
