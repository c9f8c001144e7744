<script setup lang="ts">
import type { Call } from 'toolyard/client'
import { RouterLink } from 'vue-router'
import { me } from '../../api'
import StateBadge from '../../calls/StateBadge.vue'
import JsonView from '../../components/JsonView.vue'
import { formatRelative, formatTime } from '../../format'
import { t } from '../../i18n'

defineProps<{ call: Call; state: string }>()
</script>

<template>
  <article class="card stack" :aria-label="call.name">
    <div class="row">
      <h2 class="mono clip">{{ call.name }}</h2>
      <StateBadge :state="state" />
      <div class="row when">
        <small class="muted" :title="formatTime(call.proposedAt)">{{ formatRelative(call.proposedAt) }}</small>
        <RouterLink v-if="call.owner.id === me?.id" :to="{ name: 'chat', params: { code: call.sessionCode } }">{{
          t('inbox.open')
        }}</RouterLink>
        <small v-else>{{ t('inbox.from', { name: call.owner.name ?? call.owner.id }) }}</small>
      </div>
    </div>
    <p v-if="call.summary" class="summary wrap">{{ call.summary }}</p>
    <small class="row muted">
      <span v-if="call.sessionTitle" class="clip">{{ t('inbox.chat', { title: call.sessionTitle }) }}</span>
      <RouterLink v-if="call.pending" :to="{ name: 'call', params: { id: call.pending.id } }">{{
        t('inbox.details')
      }}</RouterLink>
    </small>
    <JsonView v-if="JSON.stringify(call.input) !== '{}'" :value="call.input" />
    <slot />
  </article>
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
