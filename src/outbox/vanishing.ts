/** What to do about rows that are deleted before they are sent. */
export const vanishingMend =
  'have writers and clean-up jobs delete only PUBLISHED rows, or capture the table (spec.capture), which sends a ' +
  'row even if it is deleted at once';
