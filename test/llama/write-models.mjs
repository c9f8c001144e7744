// Writes one tiny model with seeded random weights for each chat template, named after the template.
//   node test/llama/write-models.mjs FOLDER
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { gguf } from './gguf.mjs'
import { TOKENS } from './vocabulary.mjs'

const folder = process.argv[2]
if (!folder) throw new Error('Name the folder to write the models to.')

const WIDTH = 32
const CONTEXT_TOKENS = 4096

let seed = 1
function randomWeight() {
  seed = (seed * 48_271) % 2_147_483_647
  return (seed / 2_147_483_647 - 0.5) / 10
}

function tensor(name, ...shape) {
  const length = shape.reduce((product, size) => product * size)
  return { name: `${name}.weight`, shape, values: Float32Array.from({ length }, randomWeight) }
}

const MATRICES = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down']
const tensors = [
  tensor('token_embd', WIDTH, TOKENS.length),
  ...['blk.0.attn_norm', 'blk.0.ffn_norm', 'output_norm'].map((name) => tensor(name, WIDTH)),
  ...MATRICES.map((name) => tensor(`blk.0.${name}`, WIDTH, WIDTH)),
]

const metadata = [
  ['general.architecture', 'string', 'llama'],
  ['llama.context_length', 'u32', CONTEXT_TOKENS],
  ['llama.embedding_length', 'u32', WIDTH],
  ['llama.feed_forward_length', 'u32', WIDTH],
  ['llama.block_count', 'u32', 1],
  ['llama.attention.head_count', 'u32', 1],
  ['llama.attention.layer_norm_rms_epsilon', 'f32', 1e-5],
  ['tokenizer.ggml.model', 'string', 'llama'],
  ['tokenizer.ggml.add_space_prefix', 'bool', false],
  ['tokenizer.ggml.tokens', 'string', TOKENS.map(({ text }) => text)],
  ['tokenizer.ggml.token_type', 'i32', TOKENS.map(({ kind }) => kind)],
]

const templates = new URL('templates/', import.meta.url)
mkdirSync(folder, { recursive: true })
for (const name of readdirSync(templates)) {
  const template = ['tokenizer.chat_template', 'string', readFileSync(new URL(name, templates), 'utf8')]
  writeFileSync(join(folder, `${basename(name, '.jinja')}.gguf`), gguf([...metadata, template], tensors))
}
