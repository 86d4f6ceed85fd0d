import type { Patch } from './rig/build.ts';

/** Defects that the checker must catch. They are patched into a run's own build; the product has no such switches. */
export const mutants: Record<string, Patch[]> = {
  // Rows that are not due are stepped over, so an aggregate goes on past a head that is FAILED, DEAD or in flight.
  'gate-removed': [
    { file: 'stores/postgres/store/claim.js', find: /= request\.id AND /, replace: `$&\${isDue} AND ` },
    { file: 'stores/postgres/store/heads.js', find: /AND \$\{condition\}/, replace: `AND \${isDue} $&` },
  ],
  'marks-before-confirmation': [
    {
      file: 'relay/waves.js',
      find: /const first = run\.parcels\[confirmed\];/,
      replace:
        "if (confirmed === 0) for (const { row } of run.parcels) recorder.record(run.claim, { status: 'PUBLISHED', eventId: row.eventId }); $&",
    },
  ],
};
