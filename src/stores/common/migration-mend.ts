import { api, type OutboxRelay } from '../../spec/schema.ts';

/** How to get this resource's table migrated. */
export function migrationMend({ metadata, spec }: OutboxRelay): string {
  const { migrations, migrationUrlSecretRef } = spec.database;
  if (migrations === 'External') return "outbox-relay migrate --print  # and run that SQL as the table's owner";
  if (!migrationUrlSecretRef) return 'outbox-relay migrate';
  // A relay pod is not given that Secret, but the operator's Job is.
  const resource = `${metadata.name}${metadata.namespace ? ` -n ${metadata.namespace}` : ''}`;
  return (
    `kubectl annotate outboxrelay ${resource} ${api.group}/migrate="$(date +%s)" --overwrite` +
    `  # or, where Secret "${migrationUrlSecretRef.name}" can be read: outbox-relay migrate`
  );
}
