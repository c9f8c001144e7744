<script setup lang="ts">
import { SearchX } from 'lucide-vue-next'
import { computed } from 'vue'
import StateBadge from '../../calls/StateBadge.vue'
import { useNow } from '../../clock'
import EmptyState from '../../components/EmptyState.vue'
import FigureCards from '../../components/FigureCards.vue'
import LoadState from '../../components/LoadState.vue'
import ReconnectingNotice from '../../components/ReconnectingNotice.vue'
import { formatCost, formatCount, formatDuration, formatTime } from '../../format'
import { t } from '../../i18n'
import { costOf, type StoredEvent, tokensOf } from '../../thread/entries'
import { useSession } from '../../thread/follow-session'
import { waterfallOf } from '../../thread/waterfall'
import EventList from './EventList.vue'
import WaterfallChart from './WaterfallChart.vue'

const props = defineProps<{ code: string; runId: string }>()
const stored: StoredEvent[] = []
const { loaded, session, connected } = useSession(props.code, {
  take: (event) => void ('seq' in event && stored.push(event)),
  view: () => stored.length,
  reset: () => stored.splice(0),
})
const run = computed(() => waterfallOf(stored.slice(0, loaded.value ?? 0), props.runId))
const live = computed(() => run.value.status === 'running' || run.value.spans.some(({ outcome }) => !outcome))
const now = useNow(() => live.value)
const from = computed(() => run.value.events[0]?.at ?? 0)
const to = computed(() => Math.max(run.value.events.at(-1)?.at ?? 0, live.value ? now.value : 0))
const totals = computed(() => {
  const { spans, events } = run.value
  const calls = spans.filter(({ kind }) => kind === 'call').length
  const cost = costOf(events)
  return {
    time: formatDuration(to.value - from.value),
    requests: formatCount(events.filter((event) => 'model' in event).length),
    calls: formatCount(calls),
    tokens: formatCount(events.reduce((sum, event) => sum + ('usage' in event ? tokensOf(event.usage) : 0), 0)),
    cost: cost === undefined ? t('usage.unknown') : formatCost(cost),
  }
})
</script>

<template>
  <ReconnectingNotice v-if="!connected" />
  <LoadState :of="loaded">
    <EmptyState v-if="run.events.length === 0" :icon="SearchX" :title="t('timeline.missing')" />
    <template v-else>
      <p class="row">
        <StateBadge :state="run.status" />
        <span class="clip">{{ session?.title }}</span>
        <span class="muted">{{ formatTime(from) }}</span>
      </p>
      <FigureCards area="timeline" :figures="totals" />
      <WaterfallChart v-if="run.spans.length > 0" :spans="run.spans" :from="from" :to="to" />
      <h2>{{ t('timeline.events') }}</h2>
      <EventList class="card" :events="run.events" :from="from" />
    </template>
  </LoadState>
</template>
