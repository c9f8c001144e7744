<script setup lang="ts">
import { shallowRef } from 'vue'
import { client } from '../../api'
import ConfirmDialog from '../../components/ConfirmDialog.vue'
import LoadState from '../../components/LoadState.vue'
import ShowMore from '../../components/ShowMore.vue'
import { formatTime } from '../../format'
import { t } from '../../i18n'
import { usePages } from '../../requests/pages'

interface Connection {
  readonly id: string
  readonly server: string
  readonly scopes: readonly string[]
  readonly createdAt: number
}

const connections = usePages<Connection>('/api/connections')
const revoking = shallowRef<Connection>()
const revoke = (id: string) => () => client.request('DELETE', `/api/connections/${id}`).then(connections.reload)
</script>

<template>
  <div class="stack">
    <div>
      <h2>{{ t('connections.title') }}</h2>
      <p class="muted">{{ t('connections.lead') }}</p>
    </div>
    <LoadState v-slot="{ value: { items } }" :of="connections">
      <p v-if="items.length === 0" class="placeholder">{{ t('connections.none') }}</p>
      <div v-else class="card flush rows">
        <div v-for="connection in items" :key="connection.id">
          <div class="grow wrap">
            {{ connection.server }}
            <p class="muted small">{{ [formatTime(connection.createdAt), ...connection.scopes].join(' · ') }}</p>
          </div>
          <button
            type="button"
            class="button danger"
            :aria-label="t('keys.revokeNamed', { name: connection.server })"
            @click="revoking = connection"
          >
            {{ t('keys.revoke') }}
          </button>
        </div>
      </div>
      <ShowMore :of="connections" />
    </LoadState>
    <ConfirmDialog
      v-if="revoking"
      :title="t('keys.revokeNamed', { name: revoking.server })"
      :text="t('connections.revokeText')"
      :confirm="t('keys.revoke')"
      :act="revoke(revoking.id)"
      @close="revoking = undefined"
    />
  </div>
</template>
