/**
 * Up to this many vectors, the search is exact. With more, the Hamming distance of sign bits picks this many
 * candidates.
 */
const COMPARED = 2000
const BYTES_PER_ENTRY = 300

interface Entry {
  readonly id: string
  /** A byte for each dimension, a quarter of the memory that floats take. */
  readonly values: Int8Array
  readonly norm: number
}

/** Vectors of one length, searched by cosine. */
export class VectorIndex {
  readonly #entries: Entry[] = []
  readonly #slots = new Map<string, number>()
  readonly #words: number
  /** For each slot, a bit for each dimension: whether it lies above the centre. */
  #signs = new Int32Array(0)
  /**
   * The mean vector. Some models give values of only one sign, so the bits are relative to the mean and not to zero.
   */
  #centre: Float32Array | undefined

  constructor(readonly dimensions: number) {
    this.#words = Math.ceil(dimensions / 32)
  }

  /** An estimate. */
  get bytes(): number {
    return this.#entries.length * (this.dimensions + BYTES_PER_ENTRY) + this.#signs.byteLength
  }

  has(id: string): boolean {
    return this.#slots.has(id)
  }

  add(id: string, vector: Float32Array): void {
    if (this.has(id)) return
    const slot = this.#entries.push(entryOf(id, vector)) - 1
    this.#slots.set(id, slot)
    if (this.#centre) this.#storeSigns(slot, this.#centre)
    else if (slot === COMPARED) this.#storeAllSigns()
  }

  remove(id: string): void {
    const slot = this.#slots.get(id)
    if (slot === undefined) return
    const last = this.#entries.pop() as Entry
    this.#slots.delete(id)
    if (last.id === id) return
    this.#entries[slot] = last
    this.#slots.set(last.id, slot)
    if (this.#centre) this.#storeSigns(slot, this.#centre)
  }

  /** Ids, nearest first. */
  search(vector: Float32Array, limit: number): string[] {
    const query = entryOf('', vector)
    const candidates = this.#centre ? this.#candidates(signsOf(query, this.#centre)) : this.#entries
    return candidates
      .map(({ id, values, norm }) => ({ id, score: dot(values, query.values) / norm }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, limit)
      .map(({ id }) => id)
  }

  #candidates(query: Int32Array): Entry[] {
    const distances = new Uint32Array(this.#entries.length)
    const signs = this.#signs
    for (let slot = 0, at = 0; slot < distances.length; slot++) {
      let distance = 0
      for (let word = 0; word < query.length; word++)
        distance += bitsIn((signs[at++] as number) ^ (query[word] as number))
      distances[slot] = distance
    }
    const farthest = distances.toSorted()[COMPARED] ?? this.dimensions
    return this.#entries.filter((_, slot) => (distances[slot] as number) <= farthest)
  }

  #storeAllSigns(): void {
    const entries = this.#entries
    const meanAt = (at: number): number =>
      entries.reduce((sum, { values, norm }) => sum + (values[at] as number) / norm, 0) / entries.length
    const centre = Float32Array.from({ length: this.dimensions }, (_, at) => meanAt(at))
    this.#centre = centre
    for (const slot of entries.keys()) this.#storeSigns(slot, centre)
  }

  #storeSigns(slot: number, centre: Float32Array): void {
    const needed = (slot + 1) * this.#words
    if (needed > this.#signs.length) {
      const larger = new Int32Array(needed * 2)
      larger.set(this.#signs)
      this.#signs = larger
    }
    this.#signs.set(signsOf(this.#entries[slot] as Entry, centre), slot * this.#words)
  }
}

function entryOf(id: string, vector: Float32Array): Entry {
  let largest = 0
  for (let at = 0; at < vector.length; at++) largest = Math.max(largest, Math.abs(vector[at] as number))
  const values = new Int8Array(vector.length)
  for (let at = 0; at < vector.length; at++) values[at] = Math.round(((vector[at] as number) / largest) * 127)
  return { id, values, norm: Math.sqrt(dot(values, values)) || 1 }
}

function signsOf({ values, norm }: Entry, centre: Float32Array): Int32Array {
  const signs = new Int32Array(Math.ceil(values.length / 32))
  for (let at = 0; at < values.length; at++) {
    const above = (values[at] as number) / norm > (centre[at] as number)
    signs[at >> 5] = (signs[at >> 5] as number) | (Number(above) << at)
  }
  return signs
}

function dot(a: Int8Array, b: Int8Array): number {
  let sum = 0
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number)
  return sum
}

function bitsIn(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333)
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24
}
