<script setup lang="ts">
import { SearchX } from 'lucide-vue-next'
import type { Thread } from 'toolyard/client'
import { computed } from 'vue'
import { type RouteLocationRaw, RouterLink, useRoute, useRouter } from 'vue-router'
import { info } from '../../api'
import StateBadge from '../../calls/StateBadge.vue'
import EmptyState from '../../components/EmptyState.vue'
import Field from '../../components/Field.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import ShowMore from '../../components/ShowMore.vue'
import { formatRelative, formatTime } from '../../format'
import { t } from '../../i18n'
import { usePages } from '../../requests/pages'

const HOUR = 3_600_000
const PERIODS: Readonly<Record<string, number>> = { hour: HOUR, day: 24 * HOUR, week: 168 * HOUR, month: 720 * HOUR }
/** The state whose badge shows each status. */
const STATES = { failed: 'failed', waiting: 'asking', running: 'running', done: 'done', cancelled: 'cancelled' }

// The filters are in the address, so that a search can be shared and survives a visit to a thread.
const route = useRoute()
const router = useRouter()
const filters = computed(() => route.query as Readonly<Record<string, string | undefined>>)
const threads = usePages<Thread>('/api/threads', {
  query() {
    const { status, failedTool, owner, period = '' } = filters.value
    return { status, failedTool, owner, since: PERIODS[period] && Date.now() - PERIODS[period] }
  },
  key: filters,
  everyMs: 15_000,
})

function linkTo({ id, sessionCode: code }: Thread): RouteLocationRaw {
  return { name: 'thread', params: { code }, query: { branch: id === code ? undefined : id } }
}

function filter(name: string, { target }: Event): void {
  void router.replace({ query: { ...route.query, [name]: (target as HTMLInputElement).value.trim() || undefined } })
}
</script>

<template>
  <Page :title="t('nav.threads')" :lead="t('threads.lead')">
    <search class="filters">
      <Field v-slot="{ control }" :label="t('threads.status')">
        <select v-bind="control" :value="filters.status ?? ''" @change="filter('status', $event)">
          <option value="">{{ t('threads.anyStatus') }}</option>
          <option v-for="(state, status) in STATES" :key="status" :value="status">
            {{ t(`call.state.${state}`) }}
          </option>
        </select>
      </Field>
      <Field v-slot="{ control }" :label="t('stats.span')">
        <select v-bind="control" :value="filters.period ?? ''" @change="filter('period', $event)">
          <option value="">{{ t('threads.anyTime') }}</option>
          <option v-for="(_, period) in PERIODS" :key="period" :value="period">{{ t(`stats.${period}`) }}</option>
        </select>
      </Field>
      <Field
        v-for="(hint, name) in { failedTool: 'toolName', owner: 'ownerName' }"
        :key="name"
        v-slot="{ control }"
        :label="t(`threads.${name}`)"
      >
        <input
          v-bind="control"
          autocapitalize="off"
          :placeholder="t(`threads.${hint}`)"
          :value="filters[name]"
          @change="filter(name, $event)"
        >
      </Field>
    </search>
    <LoadState v-slot="{ value: { items } }" :of="threads">
      <EmptyState v-if="items.length === 0" :icon="SearchX" :title="t('threads.none')" :text="t('threads.noneText')" />
      <div v-else class="card flush rows">
        <RouterLink v-for="thread in items" :key="thread.id" :to="linkTo(thread)">
          <div class="grow">
            <p class="clip title">{{ thread.title || t('threads.untitled') }}</p>
            <p class="clip muted small">
              <template v-if="thread.owner">{{ thread.owner.name ?? thread.owner.id }} · </template>
              <template v-if="info?.agents.length !== 1 || thread.agent !== info.agents[0]?.name"
                >{{ thread.agent }} ·
              </template>
              <time :title="formatTime(thread.statusAt)">{{ formatRelative(thread.statusAt) }}</time>
            </p>
          </div>
          <StateBadge :state="STATES[thread.status]" />
        </RouterLink>
      </div>
      <ShowMore :of="threads" />
    </LoadState>
  </Page>
</template>

<style scoped>
.filters {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(150px, 1fr));
  gap: 12px;
}

.title {
  font-weight: 500;
}
</style>
