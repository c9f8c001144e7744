<script setup lang="ts">
import { Inbox } from 'lucide-vue-next'
import type { Call } from 'toolyard/client'
import { computed } from 'vue'
import { RouterLink } from 'vue-router'
import { me } from '../../api'
import AnswerPanel from '../../calls/AnswerPanel.vue'
import StateBadge from '../../calls/StateBadge.vue'
import EmptyState from '../../components/EmptyState.vue'
import JsonView from '../../components/JsonView.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import ShowMore from '../../components/ShowMore.vue'
import { formatRelative, formatTime } from '../../format'
import { t } from '../../i18n'
import { usePages } from '../../requests/pages'

const inbox = usePages<Call>('/api/calls', { query: { pending: true, limit: 50 }, everyMs: 4000 })
// Oldest first, so that a new call never pushes another under a pointer that is about to approve.
const calls = computed(() =>
  (inbox.value?.items ?? []).flatMap(({ pending, ...call }) => (pending ? { ...call, pending } : [])).reverse(),
)
</script>

<template>
  <Page :title="t('nav.inbox')" :lead="t('inbox.lead')">
    <LoadState :of="inbox">
      <EmptyState v-if="calls.length === 0" :icon="Inbox" :title="t('inbox.empty')" :text="t('inbox.emptyText')" />
      <ShowMore :of="inbox" />
      <article
        v-for="{ name, input, owner, pending, proposedAt, sessionCode, sessionTitle } in calls"
        :key="pending.id + pending.waitingFor"
        class="card stack"
        :aria-label="name"
      >
        <div class="row">
          <h2 class="mono clip">{{ name }}</h2>
          <StateBadge :state="pending.waitingFor === 'approval' ? 'gated' : 'asking'" />
          <div class="row when">
            <small class="muted" :title="formatTime(proposedAt)">{{ formatRelative(proposedAt) }}</small>
            <RouterLink v-if="owner.id === me?.id" :to="{ name: 'chat', params: { code: sessionCode } }">{{
              t('inbox.open')
            }}</RouterLink>
            <small v-else>{{ t('inbox.from', { name: owner.name ?? owner.id }) }}</small>
          </div>
        </div>
        <p v-if="pending.summary" class="summary wrap">{{ pending.summary }}</p>
        <small class="row muted">
          <span v-if="sessionTitle" class="clip">{{ t('inbox.chat', { title: sessionTitle }) }}</span>
          <RouterLink :to="{ name: 'call', params: { id: pending.id } }">{{ t('inbox.details') }}</RouterLink>
        </small>
        <JsonView v-if="JSON.stringify(input) !== '{}'" :value="input" />
        <AnswerPanel
          :pending="pending"
          :session-code="sessionCode"
          :own="owner.id === me?.id"
          @answered="inbox.reload()"
        />
      </article>
    </LoadState>
  </Page>
</template>

<style scoped>
article {
  gap: 12px;
}

h2 {
  font-size: 14px;
}

.summary {
  font-weight: 600;
}

small,
a {
  font-size: 13px;
}

@media (min-width: 561px) {
  .when {
    margin-left: auto;
  }
}
</style>
