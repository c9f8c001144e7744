import { language } from './preferences'

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const

export function formatTime(at: number): string {
  return new Date(at).toLocaleString(language.value, { dateStyle: 'medium', timeStyle: 'short' })
}

/** Such as "in 7 days" or "3 minutes ago". */
export function formatRelative(at: number, now: number = Date.now()): string {
  const [unit, ms] = UNITS.find(([, size]) => Math.abs(at - now) >= size) ?? UNITS[3]
  return new Intl.RelativeTimeFormat(language.value, { numeric: 'auto' }).format(Math.round((at - now) / ms), unit)
}

export function formatDuration(duration: number): string {
  const [unit, ms] = UNITS.find(([, size]) => duration >= size) ?? ['millisecond', 1]
  return (duration / ms).toLocaleString(language.value, {
    style: 'unit',
    unit,
    unitDisplay: 'short',
    maximumFractionDigits: ms > 1 ? 1 : 0,
  })
}

export function formatCount(count: number): string {
  return count.toLocaleString(language.value)
}

/** In US dollars, with enough digits for a fraction of a cent. */
export function formatCost(cost: number): string {
  const digits = cost > 0 && cost < 1 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 3 } : {}
  return cost.toLocaleString(language.value, { style: 'currency', currency: 'USD', ...digits })
}

/** The day in UTC. */
export function formatDay(at: number): string {
  return new Date(at).toLocaleDateString(language.value, { dateStyle: 'medium', timeZone: 'UTC' })
}
