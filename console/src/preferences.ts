import { type Ref, ref, watch, watchEffect } from 'vue'

/** A choice that this browser remembers. */
function remembered<Value extends string>(key: string, choices: readonly Value[], first: Value): Ref<Value> {
  const saved = localStorage.getItem(`toolyard.${key}`) as Value
  const choice = ref(choices.includes(saved) ? saved : first) as Ref<Value>
  watch(choice, (value) => localStorage.setItem(`toolyard.${key}`, value))
  return choice
}

export const language = remembered('language', ['en', 'zh'], navigator.language.startsWith('zh') ? 'zh' : 'en')
export const theme = remembered(
  'theme',
  ['light', 'dark'],
  matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
)

watchEffect(() => {
  document.documentElement.dataset.theme = theme.value
})
