import { type Command, InvalidArgumentError, Option } from 'commander';
import { dnsLabel } from '../spec/fields.ts';

/** Adds the flags that `loadConfig` reads. A relay pod sets their variables, so commands there need none. */
export function withManifest(command: Command): Command {
  return command
    .addOption(new Option('-f, --file <file>', 'the OutboxRelay manifest').env('OUTBOX_RELAY_FILE'))
    .option('--name <name>', 'the resource to use, where the file holds several')
    .addOption(
      new Option('--secrets-dir <dir>', 'a Secret reference is read from <dir>/<name>/<key>').env(
        'OUTBOX_RELAY_SECRETS_DIR',
      ),
    )
    .addOption(
      new Option('--config-maps-dir <dir>', 'the same for a ConfigMap reference (default: the secrets directory)').env(
        'OUTBOX_RELAY_CONFIG_MAPS_DIR',
      ),
    )
    .addOption(installationOption('the cluster or site that this process belongs to (default: standalone)'));
}

export function installationOption(description: string): Option {
  return new Option('--installation <name>', description).env('OUTBOX_RELAY_INSTALLATION').argParser((text) => {
    // An empty variable counts as unset.
    if (text === '' || dnsLabel.safeParse(text).success) return text;
    throw new InvalidArgumentError('Write up to 63 lower-case letters, digits and inner hyphens.');
  });
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('Write a port, 0 to 65535.');
  return Number(text);
}
