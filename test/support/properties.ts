import fc from 'fast-check'

/** Quick and repeatable. For a longer search, set `FUZZ_SEED` and multiply the cases by `FUZZ_TIMES`. */
export const seeded = (cases: number, seed = 7) => ({
  seed: Number(process.env.FUZZ_SEED ?? seed),
  numRuns: cases * Number(process.env.FUZZ_TIMES ?? 1),
})

/** Names that every object inherits, or that lead to what it inherits. */
export const INHERITED = ['__proto__', 'constructor', 'prototype', 'toString', 'valueOf', 'hasOwnProperty']

/** As text, since `JSON.stringify` itself overflows on such a value. */
export const nested = (levels: number) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`

/** Text that is made of the given scraps. */
export const soupOf = (scraps: readonly string[], maxLength = 16) =>
  fc.array(fc.constantFrom(...scraps), { maxLength, size: 'max' }).map((parts) => parts.join(''))

const awkwardText = fc.oneof(
  soupOf(['{', '}', '[', ']', '"', '\\', '\n', '```', ' ', '书', '🙂', '{}', 'a'], 5),
  fc.string(),
)
const key = fc.oneof(fc.constantFrom(...INHERITED, 'a', 'name', 'arguments'), awkwardText)

/** JSON whose keys and strings look like syntax, or like inherited names. */
export const { value: anyJson, object: anyObject } = fc.letrec<{ value: any; object: Record<string, any> }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(awkwardText, fc.integer(), fc.constantFrom(null, true, false, 0.5)),
    tie('object'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
  object: fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map((entries) => Object.fromEntries(entries)),
}))
