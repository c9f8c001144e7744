<script setup lang="ts">
import { client } from '../../api'
import { pathOf, type ToolEntry } from '../../catalogue/entries'
import ErrorNotice from '../../components/ErrorNotice.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ entry: ToolEntry; reload: () => Promise<void> }>()
const flip = useAction(async () => {
  const body = { needsApproval: !props.entry.needsApproval }
  await client.request('PATCH', `/api${pathOf('tools', props.entry.code)}`, { body })
  await props.reload()
})
</script>

<template>
  <label class="row">
    <input type="checkbox" :checked="entry.needsApproval" @click.prevent="flip.run()">
    {{ t('tools.requireApproval') }}
  </label>
  <ErrorNotice v-if="flip.error" :error="flip.error" />
</template>
