<script setup lang="ts">
import { Trash2 } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { useRouter } from 'vue-router'
import { client } from '../../api'
import { type PromptEntry, pathOf } from '../../catalogue/entries'
import { EXAMPLE_PLACE } from '../../catalogue/places'
import VersionHistory from '../../catalogue/VersionHistory.vue'
import ConfirmDialog from '../../components/ConfirmDialog.vue'
import Field from '../../components/Field.vue'
import IconButton from '../../components/IconButton.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import { describeError } from '../../errors'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import { useLoad } from '../../requests/load'
import { drafts } from './drafts'
import PromptTrial from './PromptTrial.vue'

const props = defineProps<{ code: string }>()
const { code } = props
const router = useRouter()
const path = `/api${pathOf('prompts', code)}`
const prompt = useLoad(() => client.request<PromptEntry>('GET', path))
const deleting = ref(false)
const text = computed({
  get: () => drafts.get(code) ?? prompt.value?.text ?? '',
  set: (typed) => (typed === prompt.value?.text ? drafts.delete(code) : drafts.set(code, typed)),
})

const save = useAction(async () => {
  const body = { text: text.value, ifVersion: prompt.value?.version }
  await client.request('PUT', path, { body }).finally(prompt.reload)
  // What was typed meanwhile is still a draft.
  if (text.value === body.text) drafts.delete(code)
})

function discard(): void {
  drafts.delete(code)
  save.error = undefined
}

async function remove(): Promise<void> {
  await client.request('DELETE', path)
  discard()
  await router.push('/prompts')
}
</script>

<template>
  <Page :title="code" :lead="t('prompts.applies')" within="prompts">
    <template v-if="prompt.value && prompt.value.declared === undefined" #actions>
      <IconButton :icon="Trash2" :label="t('common.deleteNamed', { name: code })" @click="deleting = true" />
    </template>
    <LoadState v-slot="{ value }" :of="prompt">
      <div class="columns">
        <form class="card stack" @submit.prevent="save.run()">
          <div class="row">
            <h2 class="grow">{{ t('common.edit') }}</h2>
            <span v-if="drafts.has(code)" class="badge tone-warn">{{ t('prompts.unsaved') }}</span>
            <span v-else class="badge tone-plain" role="status">v{{ value.version }}</span>
          </div>
          <Field
            v-slot="{ control }"
            :label="t('prompts.prompt')"
            :hint="t('prompts.hint', { example: EXAMPLE_PLACE })"
            :problem="save.error ? describeError(save.error) : undefined"
          >
            <textarea v-model="text" v-bind="control" class="mono" rows="11" required />
          </Field>
          <div class="row">
            <button type="submit" class="button primary" :disabled="save.busy || !drafts.has(code)">
              {{ t('common.save') }}
            </button>
            <button v-if="drafts.has(code)" type="button" class="button" @click="discard">
              {{ t('prompts.discard') }}
            </button>
            <button
              v-else-if="value.declared && value.edited"
              type="button"
              class="button"
              @click="text = value.declared"
            >
              {{ t('prompts.useDeclared') }}
            </button>
          </div>
        </form>
        <PromptTrial :text="text" />
      </div>
      <VersionHistory
        shelf="prompts"
        :current="value"
        :text-of="(version) => version.text"
        @changed="prompt.reload()"
      />
    </LoadState>
    <ConfirmDialog
      v-if="deleting"
      :title="t('common.deleteAsk', { name: code })"
      :text="t('prompts.deleteText')"
      :act="remove"
      @close="deleting = false"
    />
  </Page>
</template>
