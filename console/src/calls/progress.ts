/** Progress may be anything. A number is a percentage, or below 1 a fraction; `percent` and `done` of `total` count too. */
export function percentOf(progress: unknown): number | undefined {
  const { percent = progress, progress: sofar, done = sofar, total } = Object(progress) as Record<string, unknown>
  if (typeof done === 'number' && typeof total === 'number' && total > 0) return Math.round((100 * done) / total)
  if (typeof percent !== 'number' || percent < 0 || percent > 100) return undefined
  return Math.round(percent < 1 ? percent * 100 : percent)
}
