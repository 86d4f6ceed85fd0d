/** A canonical row has all of these, and a legacy row none. */
export const canonicalColumns: readonly string[] = [
  'contract_id',
  'envelope_version',
  'payload_version',
  'logical_destination',
  'tenant_scope',
  'aggregate_type',
  'aggregate_sequence',
  'event_index',
  'partition_key',
  'envelope_bytes',
  'content_type',
  'schema_set_hash',
  'envelope_sha256',
  'envelope_schema_hash',
  'payload_schema_hash',
  'contract_catalog_revision',
  'destination_binding_revision',
];

/** What a canonical row says about its envelope. `causation_id` is the one optional column. */
export const metadataColumns: readonly string[] = [
  ...canonicalColumns.filter((column) => column !== 'envelope_bytes'),
  'causation_id',
];
