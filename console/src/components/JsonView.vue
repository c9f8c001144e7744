<script setup lang="ts">
import { Check, Copy } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { formatCount } from '../format'
import { t } from '../i18n'
import { copyText } from './content/clipboard'
import IconButton from './IconButton.vue'

/** Only this many characters are drawn at first, however large the value is. */
const PORTION = 6000
const TOKEN = /("(?:[^"\\]|\\.)*(?:":?|\\?$)|-?\d[\d.e+-]*|true|false|null)/

const props = defineProps<{ value: unknown }>()
const limit = ref(PORTION)
const copied = ref(false)
const text = computed(() =>
  typeof props.value === 'string' ? props.value : (JSON.stringify(props.value, null, 2) ?? ''),
)
const pieces = computed(() => {
  const shown = text.value.slice(0, limit.value)
  return typeof props.value === 'string' ? [shown] : shown.split(TOKEN)
})

function kindOf(token: string): string {
  if (!token.startsWith('"')) return 'literal'
  return token.endsWith('":') ? 'key' : 'string'
}

async function copy(): Promise<void> {
  await copyText(text.value)
  copied.value = true
  setTimeout(() => {
    copied.value = false
  }, 1500)
}
</script>

<template>
  <div class="json">
    <div class="mono text" tabindex="0">
      <span
        v-for="(piece, index) in pieces"
        :key="index"
        :class="index % 2 ? kindOf(piece) : undefined"
        v-text="piece"
      />
    </div>
    <IconButton :label="t('common.copy')" @click="copy" :icon="copied ? Check : Copy" class="copy" />
    <button v-if="text.length > limit" type="button" class="button quiet more" @click="limit *= 3">
      {{ t('content.more', { count: formatCount(text.length - limit) }) }}
    </button>
  </div>
</template>

<style scoped>
.json {
  position: relative;
  min-width: 0;
  border-radius: var(--radius);
  background: var(--sunken);
}

.text {
  max-height: 300px;
  padding: 8px 40px 8px 12px;
  overflow: auto;
  overflow-wrap: anywhere;
  white-space: pre-wrap;
}

.button.copy {
  position: absolute;
  inset: 3px 6px auto auto;
  width: 28px;
  min-height: 28px;
}

.more {
  width: 100%;
  font-size: 12px;
}

.key {
  color: var(--info);
}

.string {
  color: var(--ok);
}

.literal {
  color: var(--warn);
}
</style>
