<script setup lang="ts">
import type { Page } from 'toolyard/client'
import { shallowRef } from 'vue'
import { client } from '../../api'
import ErrorNotice from '../../components/ErrorNotice.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

interface Said {
  readonly role: 'user' | 'assistant'
  readonly content: string
}

/** What was said before the call. Nothing is fetched until the decider asks, and it is shown as plain text. */
const props = defineProps<{ path: string }>()
const shown = shallowRef<Page<Said>>()
const earlier = useAction(async () => {
  const { items = [], nextCursor: cursor } = shown.value ?? {}
  const page = await client.request<Page<Said>>('GET', `${props.path}/conversation`, { query: { cursor } })
  shown.value = { ...page, items: [...page.items, ...items] }
})
</script>

<template>
  <section class="stack tight" :aria-label="t('decide.conversation')">
    <button
      v-if="!shown || shown.nextCursor"
      type="button"
      class="button"
      :disabled="earlier.busy"
      @click="earlier.run()"
    >
      {{ t(shown ? 'decide.earlier' : 'decide.show') }}
    </button>
    <ErrorNotice :error="earlier.error" />
    <p v-if="shown?.items.length === 0" class="muted">{{ t('decide.nothingSaid') }}</p>
    <div v-for="({ role, content }, index) in shown?.items" :key="index" class="card">
      <small class="muted">{{ t(`decide.${role}`) }}</small>
      <p>{{ content }}</p>
    </div>
  </section>
</template>

<style scoped>
.button {
  min-height: 44px;
}

.card {
  padding: 10px 14px;
}

p {
  white-space: pre-wrap;
}
</style>
