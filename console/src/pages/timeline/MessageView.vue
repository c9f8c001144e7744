<script setup lang="ts">
import { Paperclip, Wrench } from 'lucide-vue-next'
import { computed } from 'vue'
import JsonView from '../../components/JsonView.vue'
import type { RecordedMessage } from './recorded'

/** The text is shown as it was sent, and not as Markdown. */
const props = defineProps<{ label?: string; content?: RecordedMessage['content']; calls?: RecordedMessage['calls'] }>()
const parts = computed(() => (typeof props.content === 'string' ? [{ text: props.content }] : (props.content ?? [])))
</script>

<template>
  <div class="message">
    <span v-if="label" class="muted small wrap">{{ label }}</span>
    <template v-for="(part, index) in parts" :key="index">
      <JsonView v-if="part.text" :value="part.text" />
      <p v-else-if="'mediaType' in part" class="row small wrap">
        <Paperclip :size="13" />{{ part.name ?? part.mediaType }}
      </p>
    </template>
    <template v-for="({ name, input }, index) in calls" :key="index">
      <p class="row mono wrap"><Wrench :size="13" class="muted" />{{ name }}</p>
      <JsonView :value="input" />
    </template>
  </div>
</template>

<style scoped>
.message {
  display: flex;
  flex-direction: column;
  gap: 4px;
}
</style>
