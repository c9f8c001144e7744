import type { Schema as Node, OutputUnit } from '@cfworker/json-schema'
import { clip, followPath, type Issue, MAX_KEPT, MISSING } from './issues.js'
import { EXPECTED, kindOf } from './keywords.js'
import { keysOf } from './pointer.js'
import type { Prepared } from './prepare.js'
import { REPEATED } from './unique.js'

interface Finding extends Issue {
  /** Set when the value is of the wrong kind altogether, which rules a branch of a union out. */
  readonly mismatch?: { readonly expected: string; readonly got: string }
}

/** Keywords whose errors only group the errors of their subschemas. */
const WRAPPERS = new Set(
  `$ref allOf if properties patternProperties additionalProperties unevaluatedProperties propertyNames
  dependentSchemas items prefixItems additionalItems unevaluatedItems`.split(/\s+/),
)

/** Turns the validator's flattened tree of errors into one issue for each fault. */
export function explain(errors: readonly OutputUnit[], prepared: Prepared, input: unknown): Finding[] {
  const findings: Finding[] = []
  for (let index = 0; index < errors.length && findings.length < MAX_KEPT; index++) {
    const error = errors[index] as OutputUnit
    if (error.keyword === 'anyOf' || error.keyword === 'oneOf') {
      const branches = branchesOf(errors, index)
      index += branches.flat().length
      const { path } = followPath(input, keysOf(error.instanceLocation))
      if (error.keyword === 'oneOf' && !error.error.includes('(0 ')) {
        findings.push({ path, message: 'fits more than one of the allowed forms' })
      } else {
        const explained = branches.map((branch) => explain(branch, prepared, input))
        findings.push(...closest(explained, path))
      }
    } else if (!WRAPPERS.has(error.keyword)) findings.push(findingOf(error, prepared, input))
  }
  return findings
}

function branchesOf(errors: readonly OutputUnit[], union: number): OutputUnit[][] {
  const prefix = `${errors[union]?.keywordLocation}/`
  const branches = new Map<number, OutputUnit[]>()
  let branch = -1
  for (let index = union + 1; index < errors.length; index++) {
    const error = errors[index] as OutputUnit
    // The error of a `false` schema has no location, so it belongs to the branch of the previous error.
    if (error.keyword !== 'false') {
      if (!error.keywordLocation.startsWith(prefix)) break
      branch = Number.parseInt(error.keywordLocation.slice(prefix.length), 10)
    }
    if (!branches.get(branch)?.push(error)) branches.set(branch, [error])
  }
  return [...branches.values()]
}

/** The faults under the branch that was most likely meant. */
function closest(branches: Finding[][], path: string): Finding[] {
  const mismatches = branches.map((branch) => branch.find((finding) => finding.mismatch))
  const [first] = mismatches
  if (first?.mismatch && mismatches.every((finding) => finding?.path === first.path)) {
    const expected = new Set(mismatches.map((finding) => finding?.mismatch?.expected))
    return [mismatch(first.path, [...expected].join(' or '), first.mismatch.got)]
  }
  // A wrong type here, or a wrong constant such as a tag, says that another branch was meant.
  const weight = (finding: Finding) => {
    if (finding.mismatch && finding.path === path) return 10_000
    return finding.mismatch?.expected.startsWith('"') ? 100 : 1
  }
  const distance = (branch: Finding[]) => branch.reduce((sum, finding) => sum + weight(finding), 0)
  return branches.sort((a, b) => distance(a) - distance(b))[0] ?? [{ path, message: 'not allowed' }]
}

function findingOf(error: OutputUnit, prepared: Prepared, input: unknown): Finding {
  const { keyword, instanceLocation, keywordLocation } = error
  const keys = keysOf(instanceLocation)
  const { path, value } = followPath(input, keys)
  if (keyword === 'false') return { path, message: 'not allowed' }
  if (keyword === 'uniqueItems') return { path, message: REPEATED }
  if (keyword === 'not')
    return { path, message: prepared.messages.get(ruleAt(keywordLocation, prepared)) ?? 'not allowed' }
  const missing = /^Instance .*?does not have (?:required property )?"(.*)"\.$/s.exec(error.error)?.[1]
  if (missing !== undefined) return { path: followPath(input, [...keys, missing]).path, message: MISSING }
  const rule = ruleAt(keywordLocation, prepared)
  if (keyword === 'type') return mismatch(path, [rule].flat().join(' or '), kindOf(value))
  if (keyword === 'const') return mismatch(path, quote(rule), quote(value))
  if (keyword === 'enum') return mismatch(path, `one of ${(rule as unknown[]).map(quote).join(', ')}`, quote(value))
  const expected = EXPECTED[keyword]?.(String(rule))
  return { path, message: expected ? `expected ${expected}` : error.error }
}

function mismatch(path: string, expected: string, got: string): Finding {
  return { path, message: `expected ${expected}, got ${got}`, mismatch: { expected, got } }
}

function ruleAt(location: string, { root, lookup }: Prepared): unknown {
  return keysOf(location).reduce<Node | undefined>((node, key) => {
    const target = key === '$ref' && node?.__absolute_ref__
    return target ? lookup[target] : node?.[key]
  }, root)
}

function quote(value: unknown): string {
  return clip(JSON.stringify(value) ?? 'nothing', 60)
}
