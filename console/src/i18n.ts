import { watchEffect } from 'vue'
import { createI18n, type I18nOptions } from 'vue-i18n'
import { language } from './preferences'

type Words = { readonly [key: string]: string | Words }

const areas = Object.values(import.meta.glob<Record<'en' | 'zh', Words>>('./locales/*.ts', { eager: true }))

const options: I18nOptions = {
  fallbackLocale: 'en',
  messages: {
    en: Object.assign({}, ...areas.map(({ en }) => en)),
    zh: Object.assign({}, ...areas.map(({ zh }) => zh)),
  },
}

export const i18n = createI18n<false>({ ...options, legacy: false })

export const t = i18n.global.t as (key: string, values?: Readonly<Record<string, unknown>>) => string

/** For a name that the server gives: its translation in `area` if it has one, and else the name itself. */
export function translateName(area: string, name: string): string {
  return Object.hasOwn(i18n.global.tm(area), name) ? t(`${area}.${name}`) : name
}

watchEffect(() => {
  i18n.global.locale.value = language.value
  document.documentElement.lang = language.value === 'zh' ? 'zh-CN' : 'en'
})
