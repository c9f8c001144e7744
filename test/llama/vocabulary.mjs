// The tiny models' tokens, and the sampling settings that make such a model write a given text.
//
// llama.cpp refuses a `grammar` in a request that has tools, so `logit_bias` must spell the text. A bias can rank a
// token only once, so the vocabulary has many tokens for each byte. A prompt uses only the first token of each byte.

const COPIES = 64
const KIND = { normal: 1, unknown: 2, control: 3, byte: 6 }
const SPECIAL = [
  { text: '<unk>', kind: KIND.unknown },
  { text: '<s>', kind: KIND.control },
  { text: '</s>', kind: KIND.control },
  // The tokeniser writes a space as this character.
  { text: '▁', kind: KIND.normal },
]
const END_OF_TEXT = 2

/** llama.cpp reads a byte token's value from its two hex digits, and needs every token's text to be different. */
function byteToken(_, index) {
  const hex = (index % 256).toString(16).toUpperCase().padStart(2, '0')
  return { text: `<0x${hex}>${Math.floor(index / 256) || ''}`, kind: KIND.byte }
}

export const TOKENS = [...SPECIAL, ...Array.from({ length: 256 * COPIES }, byteToken)]

/** The biases rank the tokens in the order of the text, and the penalty removes each token once it is written. */
export function samplingFor(text) {
  const uses = new Array(256).fill(0)
  const ids = [...Buffer.from(text)].map((byte) => {
    if (++uses[byte] === COPIES) throw new Error(`A reply can hold the same byte ${COPIES - 1} times at most: ${text}`)
    return SPECIAL.length + uses[byte] * 256 + byte
  })
  ids.push(END_OF_TEXT)
  return {
    logit_bias: ids.map((id, index) => [id, 100 * (ids.length - index)]),
    presence_penalty: 100 * (ids.length + 1),
    repeat_last_n: ids.length,
    temperature: 0,
    // If the server's own grammar forbids the text, the reply is random and might never end.
    n_predict: ids.length + 1,
  }
}
