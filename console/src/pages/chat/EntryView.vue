<script setup lang="ts">
import { Bot, ChartNoAxesGantt, FoldVertical, RotateCw, TriangleAlert } from 'lucide-vue-next'
import { RouterLink } from 'vue-router'
import MediaList from '../../components/content/MediaList.vue'
import { mediaOfFile } from '../../components/content/media'
import JsonView from '../../components/JsonView.vue'
import { describeFailure } from '../../errors'
import { formatCount, formatDuration } from '../../format'
import { t } from '../../i18n'
import type { Entry, NoteEntry } from '../../thread/entries'
import CallCard from './CallCard.vue'
import ReplyView from './ReplyView.vue'

const NOTE_ICONS = { warning: TriangleAlert, retry: RotateCw, summarised: FoldVertical, agent: Bot }
const LONGEST_BUBBLE = 6000

defineProps<{ entry: Entry; sessionCode: string }>()

function wordingOf({ about, code, text }: NoteEntry): string {
  return code ? t(`chat.warning.${code}`) : t(`chat.note.${about}`, { text })
}
</script>

<template>
  <div v-if="entry.kind === 'message'" class="message">
    <span class="for-readers">{{ t('chat.you') }}</span>
    <MediaList :media="entry.files.map(mediaOfFile)" />
    <JsonView v-if="entry.text.length > LONGEST_BUBBLE" :value="entry.text" />
    <p v-else-if="entry.text" class="bubble">{{ entry.text }}</p>
    <small v-if="entry.queued" class="muted">{{ t('chat.queued') }}</small>
  </div>
  <ReplyView v-else-if="entry.kind === 'reply'" :reply="entry" />
  <CallCard v-else-if="entry.kind === 'call'" :call="entry" :session-code="sessionCode">
    <EntryView v-for="child in entry.children" :key="child.key" :entry="child" :session-code="sessionCode" />
  </CallCard>
  <p v-else-if="entry.kind === 'note'" class="note" :class="entry.about" :title="entry.code && entry.text">
    <component :is="NOTE_ICONS[entry.about]" :size="14" />{{ wordingOf(entry) }}
  </p>
  <div v-else class="end">
    <JsonView v-if="entry.output !== undefined" :value="entry.output" />
    <p v-if="entry.status === 'failed'" class="notice tone-bad">
      <strong>{{ t('chat.failed') }}</strong> {{ entry.error && describeFailure(entry.error) }}
    </p>
    <p class="row muted totals">
      <span v-if="entry.status === 'cancelled'" class="badge tone-plain">{{ t('call.state.cancelled') }}</span>
      <RouterLink :to="{ name: 'timeline', params: { code: sessionCode, runId: entry.runId } }">
        <ChartNoAxesGantt :size="13" />{{ t('timeline.title') }}
      </RouterLink>
      <span>{{ formatDuration(entry.elapsedMs) }}</span>
      <span v-if="entry.tokens">{{ t('timeline.tokenCount', { count: formatCount(entry.tokens) }) }}</span>
    </p>
  </div>
</template>

<style scoped>
.message {
  position: relative;
  display: flex;
  flex-direction: column;
  align-items: end;
  gap: 4px;
  padding: 10px 0 8px 12%;
}

.bubble {
  padding: 8px 14px;
  border-radius: 16px 16px 4px;
  background: var(--accent-soft);
  font-size: 14.5px;
  overflow-wrap: anywhere;
  white-space: pre-wrap;
}

.note {
  display: flex;
  gap: 6px;
  color: var(--muted);
  font-size: 12.5px;
  overflow-wrap: anywhere;
}

.note svg {
  margin-top: 3px;
}

.warning,
.retry {
  color: var(--warn);
}

.end {
  display: grid;
  gap: 6px;
}

.totals {
  gap: 12px;
  font-size: 12px;
}

.totals a {
  display: inline-flex;
  align-items: center;
  gap: 4px;
  min-height: 24px;
  font-weight: 500;
  text-decoration: none;
}
</style>
