<script setup lang="ts">
import { reactive, ref } from 'vue'
import JsonView from '../../components/JsonView.vue'
import { formatDuration } from '../../format'
import { t } from '../../i18n'
import type { StoredEvent } from '../../thread/entries'

const PORTION = 200

defineProps<{ events: readonly StoredEvent[]; from: number }>()
const limit = ref(PORTION)
const opened = reactive(new Set<number>())
</script>

<template>
  <div>
    <details v-for="event in events.slice(0, limit)" :key="event.seq" @toggle="opened.add(event.seq)">
      <summary class="mono">
        <span class="muted seq">{{ event.seq }}</span>{{ event.type }}
        <span class="muted">{{ 'name' in event ? event.name : '' }}</span>
        <span class="muted at">+{{ formatDuration(event.at - from) }}</span>
      </summary>
      <JsonView v-if="opened.has(event.seq)" :value="event" />
    </details>
    <button v-if="events.length > limit" type="button" class="button" @click="limit += PORTION">
      {{ t('common.more') }}
    </button>
  </div>
</template>

<style scoped>
summary {
  padding: 4px 8px;
  border-radius: 6px;
  overflow-wrap: anywhere;
  cursor: pointer;
}

summary:hover {
  background: var(--sunken);
}

summary::marker {
  color: var(--muted);
}

.seq {
  display: inline-block;
  min-width: 4ch;
  padding-right: 1ch;
}

.at {
  float: right;
}
</style>
