<script setup lang="ts">
import { ChartColumn } from 'lucide-vue-next'
import { ref } from 'vue'
import { client, me } from '../../api'
import EmptyState from '../../components/EmptyState.vue'
import FigureCards from '../../components/FigureCards.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import { formatCount, formatDuration } from '../../format'
import { t } from '../../i18n'
import { useLoad } from '../../requests/load'
import TimeChart from './TimeChart.vue'
import ToolTable from './ToolTable.vue'
import { failuresOf, LATENCY, OUTCOMES, type Stats, type Tally } from './tally'
import UsageTable from './UsageTable.vue'

const HOUR = 3_600_000
/** Each span, with the length of one of its bars. */
const SPANS = {
  hour: [HOUR, HOUR / 60],
  day: [24 * HOUR, HOUR / 4],
  week: [7 * 24 * HOUR, 6 * HOUR],
  month: [30 * 24 * HOUR, 24 * HOUR],
} as const

const span = ref<keyof typeof SPANS>('day')
const all = ref(me.value?.admin ?? false)
const stats = useLoad(
  () => {
    const [length, step] = SPANS[span.value]
    // Bars begin at round local times, and so stay put from one reload to the next.
    const offset = new Date().getTimezoneOffset() * 60_000
    const until = Math.ceil((Date.now() - offset) / step) * step + offset
    return client.request<Stats>('GET', '/api/stats', { query: { since: until - length, until, all: all.value } })
  },
  { key: () => `${span.value} ${all.value}`, everyMs: 15_000 },
)

const shareOf = (count: number, calls: number): string => `${Math.round((1000 * count) / calls) / 10}%`
const timeOf = (ms?: number): string => (ms === undefined ? '–' : formatDuration(ms))
const describeCalls = (tally: Tally): string =>
  OUTCOMES.map((part) => `${t(`stats.${part.name}`)} ${part.of(tally)}`).join(', ')
const describeLatency = ({ latencyMs }: Tally): string =>
  `${t('stats.median')} ${timeOf(latencyMs?.p50)}, p95 ${timeOf(latencyMs?.p95)}`

function figuresOf(totals: Tally): Record<string, string> {
  const { calls, latencyMs, sides } = totals
  return {
    calls: formatCount(calls),
    failureRate: shareOf(failuresOf(totals), calls),
    medianLatency: timeOf(latencyMs?.p50),
    onClient: shareOf(sides.client, calls),
  }
}
</script>

<template>
  <Page :title="t('nav.stats')" :lead="t('stats.lead')">
    <template #actions>
      <div class="row">
        <select v-if="me?.admin" v-model="all" class="input" :aria-label="t('stats.whose')">
          <option :value="true">{{ t('stats.everyone') }}</option>
          <option :value="false">{{ t('stats.mine') }}</option>
        </select>
        <select v-model="span" class="input" :aria-label="t('stats.span')">
          <option v-for="(_, name) in SPANS" :key="name" :value="name">{{ t(`stats.${name}`) }}</option>
        </select>
      </div>
    </template>
    <LoadState v-slot="{ value: { totals, tools, series, usage, partial } }" :of="stats">
      <p v-if="partial || usage.partial" class="muted" role="status">{{ t('stats.partial') }}</p>
      <EmptyState v-if="totals.calls === 0" :icon="ChartColumn" :title="t('stats.none')" :text="t('stats.noneText')" />
      <template v-else>
        <FigureCards area="stats" :figures="figuresOf(totals)" />
        <div class="columns">
          <TimeChart
            :title="t('stats.calls')"
            :series="series"
            :parts="OUTCOMES"
            :format="formatCount"
            :describe="describeCalls"
          />
          <TimeChart
            :title="t('stats.latency')"
            :series="series"
            :parts="LATENCY"
            :format="formatDuration"
            :describe="describeLatency"
          />
        </div>
        <ToolTable :tools="tools" />
      </template>
      <UsageTable v-if="usage.days.length > 0" :usage="usage" />
    </LoadState>
  </Page>
</template>

<style scoped>
select.input {
  width: auto;
}
</style>
