<script setup lang="ts">
import { Plus } from 'lucide-vue-next'
import { ref, shallowRef } from 'vue'
import { client } from '../../api'
import ConfirmDialog from '../../components/ConfirmDialog.vue'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import JsonView from '../../components/JsonView.vue'
import LoadState from '../../components/LoadState.vue'
import ShowMore from '../../components/ShowMore.vue'
import { formatTime } from '../../format'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import { usePages } from '../../requests/pages'

interface Key {
  readonly id: string
  readonly label?: string
  readonly createdAt: number
}

const props = defineProps<{ userId: string }>()
const { userId } = props
const keys = usePages<Key>('/api/keys', { query: { userId } })
const label = ref<string>()
const secret = ref<string>()
const revoking = shallowRef<Key>()

const create = useAction(async () => {
  const { key } = await client.request<{ key: string }>('POST', '/api/keys', { body: { label: label.value, userId } })
  secret.value = key
  await keys.reload()
})
const revoke = (id: string) => () => client.request('DELETE', `/api/keys/${id}`).then(keys.reload)
const nameOf = (key: Key): string => key.label ?? t('keys.unnamed')

function begin(): void {
  label.value = ''
  create.error = undefined
}
</script>

<template>
  <div class="stack">
    <div class="row">
      <div class="grow">
        <h2>{{ t('keys.title') }}</h2>
        <p class="muted">{{ t('keys.lead') }}</p>
      </div>
      <button type="button" class="button" @click="begin"><Plus :size="16" />{{ t('keys.new') }}</button>
    </div>
    <LoadState v-slot="{ value: { items } }" :of="keys">
      <p v-if="items.length === 0" class="placeholder">{{ t('keys.none') }}</p>
      <div v-else class="card flush rows">
        <div v-for="key in items" :key="key.id">
          <div class="grow wrap">
            {{ nameOf(key) }}
            <p class="muted small">{{ formatTime(key.createdAt) }}</p>
          </div>
          <button
            type="button"
            class="button danger"
            :aria-label="t('keys.revokeNamed', { name: nameOf(key) })"
            @click="revoking = key"
          >
            {{ t('keys.revoke') }}
          </button>
        </div>
      </div>
      <ShowMore :of="keys" />
    </LoadState>
    <!-- This list may itself be in a dialog's form, and forms do not nest. -->
    <Teleport to="body">
      <FormDialog
        v-if="label !== undefined"
        :title="t('keys.new')"
        :action="create"
        :confirm="t('common.create')"
        @close="label = undefined"
      >
        <Field
          v-slot="{ control }"
          :label="t('keys.label')"
          :hint="t('keys.labelHint')"
          :problem="create.problemWith('label')"
        >
          <input v-model="label" v-bind="control">
        </Field>
      </FormDialog>
      <FormDialog v-else-if="secret" :title="t('keys.made')" @close="secret = undefined">
        <p class="notice tone-warn">{{ t('keys.once') }}</p>
        <JsonView :value="secret" />
      </FormDialog>
      <ConfirmDialog
        v-if="revoking"
        :title="t('keys.revokeNamed', { name: nameOf(revoking) })"
        :text="t('keys.revokeText')"
        :confirm="t('keys.revoke')"
        :act="revoke(revoking.id)"
        @close="revoking = undefined"
      />
    </Teleport>
  </div>
</template>
