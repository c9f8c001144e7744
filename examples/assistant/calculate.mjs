const FUNCTIONS = new Map(Object.entries({ sqrt: Math.sqrt, abs: Math.abs, round: Math.round, ln: Math.log }))
const ALIASES = new Map(Object.entries({ '**': '^', '×': '*', '÷': '/' }))

/**
 * Arithmetic by recursive descent. A model's text never goes near `eval`.
 * @param {string} expression
 */
export function calculate(expression) {
  const words = expression.toLowerCase().match(/(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+|\*\*|\S/g) ?? []
  const tokens = words.map((word) => ALIASES.get(word) ?? word)
  /** @param {string[]} signs */
  const take = (...signs) => (signs.includes(tokens[0] ?? '') ? tokens.shift() : undefined)
  /** @param {string} expected */
  const fail = (expected) => {
    throw new Error(`Expected ${expected}, but found ${tokens.length > 0 ? `"${tokens[0]}"` : 'the end'}.`)
  }

  function sum() {
    let value = product()
    for (let sign = take('+', '-'); sign; sign = take('+', '-')) value += sign === '+' ? product() : -product()
    return value
  }

  function product() {
    let value = power()
    for (let sign = take('*', '/', '%'); sign; sign = take('*', '/', '%')) {
      const right = power()
      value = sign === '*' ? value * right : sign === '/' ? value / right : value % right
    }
    return value
  }

  /** @returns {number} */
  function power() {
    const sign = take('+', '-')
    if (sign) return sign === '-' ? -power() : power()
    const base = atom()
    return take('^') ? base ** power() : base
  }

  /** @returns {number} */
  function atom() {
    if (take('pi')) return Math.PI
    const apply = FUNCTIONS.get(take(...FUNCTIONS.keys()) ?? '')
    if (apply) return apply(atom())
    if (/^\.?\d/.test(tokens[0] ?? '')) return Number(tokens.shift())
    if (!take('(')) fail('a number')
    const value = sum()
    return take(')') ? value : fail('")"')
  }

  const value = sum()
  if (tokens.length > 0) fail('an operator')
  if (!Number.isFinite(value)) throw new Error('The result is not a finite number.')
  // Fifteen digits hide binary rounding, as in 0.1 + 0.2.
  return Number.isSafeInteger(value) ? value : Number(value.toPrecision(15))
}
