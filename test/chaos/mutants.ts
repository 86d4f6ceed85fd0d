import type { Patch } from './rig/build.ts';

/** Defects that the checker must catch. They are patched into a run's own build; the product has no such switches. */
export const mutants: Record<string, Patch[]> = {
  // Rows that are not due are stepped over, so an aggregate goes on past a head that is FAILED, DEAD or in flight.
  'gate-removed': [
    { file: 'stores/postgres/store/claim.js', find: /= request\.id AND /, replace: `$&\${isDue} AND ` },
    { file: 'stores/postgres/store/due-rows.js', find: /= named\.aggregate AND /, replace: `$&\${isDue} AND ` },
  ],
  'marks-before-confirmation': [
    {
      file: 'relay/send-run.js',
      find: /let writes = 0;/,
      replace: '$& for (const event of events) recordPublished(claim, event, now);',
    },
  ],
};

export const mysqlMutants: typeof mutants = {
  ...mutants,
  'gate-removed': [
    { file: 'stores/mysql/store/claim.js', find: /\(aggregateId\)\} AND /, replace: `$&\${isDue('s')} AND ` },
    { file: 'stores/mysql/store/outbox.js', find: /= \$\{aggregate\} AND /, replace: `$&\${isDue('s')} AND ` },
  ],
};
