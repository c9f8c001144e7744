/** The models that messages and templates suggest. Providers retire names, so they are kept in this one place. */
export const SUGGESTED_MODELS = {
  deepseek: 'deepseek-flash',
  openai: 'gpt-6.2-sol',
  ollama: 'qwen3:8b',
} as const

/** What the CLI asks for when it has a key or an address and no name. A change here changes what users pay. */
export const DEFAULT_MODEL = 'gpt-6-luna'
