<script setup lang="ts">
import { computed, ref } from 'vue'
import { t } from '../i18n'
import { copyText } from './content/clipboard'
import { renderMarkdown } from './content/render-markdown'

const PORTION = 50_000

const props = defineProps<{ text: string }>()
const limit = ref(PORTION)
const html = computed(() => renderMarkdown(props.text.slice(0, limit.value)))

async function copyCode({ target }: MouseEvent): Promise<void> {
  if (!(target instanceof HTMLButtonElement)) return
  await copyText(target.closest('.code')?.querySelector('code')?.textContent ?? '')
  target.textContent = t('common.copied')
  setTimeout(() => target.replaceChildren(t('common.copy')), 1500)
}
</script>

<template>
  <div class="markdown">
    <!-- biome-ignore lint/a11y: the clicks come from the buttons inside -->
    <div class="prose" @click="copyCode" v-html="html" />
    <button v-if="text.length > limit" type="button" class="button" @click="limit += PORTION">
      {{ t('common.more') }}
    </button>
  </div>
</template>

<style src="./content/markdown.css"></style>
