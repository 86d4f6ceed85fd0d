import { type Command, InvalidArgumentError, Option } from 'commander';
import type { KeyRef } from '../outbox/sink.ts';

const encodings = ['String', 'Json', 'JsonWithSchema'];

function parseKeyRef(text: string): KeyRef {
  const [name, key, ...rest] = text.split('/');
  if (!name || !key || rest.length > 0) throw new InvalidArgumentError('Write NAME/KEY, such as orders-db-app/uri.');
  return { name, key };
}

export function withInitFlags(command: Command): Command {
  return command
    .option('--table <name>', 'the table, as NAME or SCHEMA.NAME (default: the one that looks like an outbox)')
    .option('--schema <name>', 'look only in this schema, or this MySQL database')
    .option('--connector <file>', "a Debezium connector's JSON, properties or KafkaConnector; - is standard input")
    .option('--worker <file>', "its worker's properties or KafkaConnect, for the brokers, login and converters")
    .addOption(new Option('--key-converter <kind>', 'how the connector writes keys').choices(encodings))
    .addOption(new Option('--value-converter <kind>', 'how it writes values').choices(encodings))
    .option('--brokers <list>', "Kafka's brokers as host:port, separated by commas", (text) =>
      text.split(',').flatMap((broker) => broker.trim() || []),
    )
    .addOption(new Option('--sink <yaml>', 'in place of that, any entry of spec.sinks').conflicts('brokers'))
    .option('--topic <template>', 'the topic, which may hold {column}')
    .addOption(new Option('--backfill <rows>', 'which of the rows that are there are sent').choices(['all', 'none']))
    .option('--capture', 'capture even a table that could be used in place')
    .option('--name <name>', "the resource's name; also picks one of a file's connectors")
    .option('--namespace <name>', "the resource's namespace")
    .option('--database-secret <name/key>', "the Secret that holds the database's URL", parseKeyRef)
    .option('--secrets-dir <dir>', 'read that Secret from <dir>/<name>/<key>, where DATABASE_URL is not set');
}
