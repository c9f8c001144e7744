import { styleText } from 'node:util'

/** What would move the cursor, start an escape sequence or reorder a line. */
const CONTROL = /(?![\n\t])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu

/** Control characters become `\u001b` and the like, which leaves JSON valid and equal. */
export function printable(text: string): string {
  return text
    .replaceAll('\r', '')
    .replace(CONTROL, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

export function oneLine(text: string, length = Infinity): string {
  const line = text.replace(/\s+/g, ' ').trim()
  return printable(line.length > length ? `${line.slice(0, length)}…` : line)
}

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

/** Standard output. All text goes through `printable`, so only styles chosen here reach the terminal. */
class Terminal {
  private midLine = false

  write(text: string, style?: Style): void {
    if (!text) return
    process.stdout.write(this.paint(text, style))
    this.midLine = !text.endsWith('\n')
  }

  /** Starts on a fresh line. */
  line(text: string, style?: Style): void {
    this.endLine()
    process.stdout.write(`${this.paint(text, style)}\n`)
  }

  endLine(): void {
    if (this.midLine) this.write('\n')
  }

  paint(text: string, style?: Style): string {
    const coloured = style && process.stdout.isTTY && process.stdout.hasColors()
    return coloured ? styleText(style, printable(text)) : printable(text)
  }
}

export const terminal = new Terminal()
