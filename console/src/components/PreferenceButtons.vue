<script setup lang="ts">
import { Languages, Moon, Sun } from 'lucide-vue-next'
import { t } from '../i18n'
import { language, theme } from '../preferences'
import IconButton from './IconButton.vue'
</script>

<template>
  <IconButton :label="t('nav.language')" @click="language = language === 'en' ? 'zh' : 'en'" :icon="Languages" />
  <IconButton
    :label="t(`nav.from.${theme}`)"
    @click="theme = theme === 'dark' ? 'light' : 'dark'"
    :icon="theme === 'dark' ? Sun : Moon"
  />
</template>
