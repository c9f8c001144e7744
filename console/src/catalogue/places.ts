/** A place, for hints. A translation cannot hold its braces. */
export const EXAMPLE_PLACE = '{{topic}}'

/** The names of a template's `{{places}}`. */
export function placesIn(template: string): string[] {
  const names = Array.from(template.matchAll(/\{\{([^{}"':\r\n]+)\}\}/g), ([, name = '']) => name.trim())
  return [...new Set(names)].filter(Boolean)
}

export function schemaOfTexts(names: readonly string[]): object {
  const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]))
  return { type: 'object', properties, required: names }
}
