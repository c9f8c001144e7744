import type { Command } from 'commander'
import { expect, it } from 'vitest'
import { createProgram } from '../../src/cli/program/index.js'

function listing(command: Command, above: readonly string[] = []): string[] {
  const help = command.createHelp()
  const path = [...above, command.name()]
  const places = command.registeredArguments.map((one) => {
    const name = one.name() + (one.variadic ? '...' : '')
    return one.required ? `<${name}>` : `[${name}]`
  })
  const flags = command.options.map(
    (option) =>
      `    ${option.flags.padEnd(26)}${option.mandatory ? 'required: ' : ''}${help.optionDescription(option)}`,
  )
  const own = [[...path, ...places].join(' '), `  ${command.description()}`, ...flags, '']
  return [...own, ...command.commands.flatMap((inner) => listing(inner, path))]
}

it('has the commands and flags that api/cli.txt records', async () => {
  await expect(listing(createProgram()).join('\n')).toMatchFileSnapshot('../../api/cli.txt')
})
