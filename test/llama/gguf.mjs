// As much of the GGUF format, version 3, as a tiny model needs. Numbers are little-endian.

const ALIGNMENT = 32
const TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 }
const F32_TENSOR = 0

const bytesOf = (typedArray) => Buffer.from(typedArray.buffer)
const u32 = (value) => bytesOf(Uint32Array.of(value))
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)))
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)])
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT)

const ENCODE = {
  u32,
  i32: (value) => bytesOf(Int32Array.of(value)),
  f32: (value) => bytesOf(Float32Array.of(value)),
  bool: (value) => Buffer.of(value ? 1 : 0),
  string,
}

/**
 * @param {[key: string, type: keyof typeof ENCODE, value: unknown][]} metadata A value may be an array of its type.
 * @param {{ name: string, shape: number[], values: Float32Array }[]} tensors
 */
export function gguf(metadata, tensors) {
  const header = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(metadata.length)]
  for (const [key, type, value] of metadata) {
    header.push(string(key))
    if (!Array.isArray(value)) header.push(u32(TYPE[type]), ENCODE[type](value))
    else header.push(u32(TYPE.array), u32(TYPE[type]), u64(value.length), Buffer.concat(value.map(ENCODE[type])))
  }
  const data = []
  let offset = 0
  for (const { name, shape, values } of tensors) {
    header.push(string(name), u32(shape.length), ...shape.map(u64), u32(F32_TENSOR), u64(offset))
    data.push(padded(bytesOf(values)))
    offset += data.at(-1).length
  }
  return Buffer.concat([padded(Buffer.concat(header)), ...data])
}
