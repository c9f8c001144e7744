import { expect, it, vi } from 'vitest'
import { readObject } from '../../console/src/requests/read-object.js'

vi.mock('../../console/src/i18n', () => ({ t: (key) => key }))

it.each(['{"id":9007199254740993}', '{"ids":[-12345678901234567890]}', '{"a":9007199254740993,"b":9007199254740992}'])(
  'refuses %s, whose number would be rounded',
  (text) => expect(() => readObject('input', text)).toThrow('inexactNumber'),
)

it.each(['{"id":"9007199254740993"}', '{"id":9007199254740991}', '{"mass":6e24}', '{"mass":5.97e24}'])(
  'reads %s',
  (text) => {
    expect(readObject('input', text)).toEqual(JSON.parse(text))
  },
)
