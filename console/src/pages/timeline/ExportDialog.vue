<script setup lang="ts">
import type { SessionDetail } from 'toolyard/client'
import { ref } from 'vue'
import { client } from '../../api'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import { pathOf } from './recorded'

/** The browser has begun to save the file by then. */
const REVOKE_AFTER_MS = 60_000

const props = defineProps<{ session: SessionDetail }>()
const mask = ref('')
const save = useAction(async () => {
  const query = { branch: props.session.branch, mask: mask.value.replace(/[，、]/g, ',') }
  const recording = await client.request('GET', pathOf(props.session, 'export'), { query })
  const href = URL.createObjectURL(new Blob([JSON.stringify(recording, null, 2)], { type: 'application/json' }))
  Object.assign(document.createElement('a'), { href, download: `${props.session.branch}.json` }).click()
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS)
})
</script>

<template>
  <FormDialog :title="t('export.title')" :action="save" :confirm="t('export.download')">
    <p class="muted">{{ t('export.lead') }}</p>
    <Field
      v-slot="{ control }"
      :label="t('export.mask')"
      :hint="t('export.maskHint')"
      :problem="save.problemWith('mask')"
    >
      <input v-model="mask" v-bind="control" placeholder="email, phone" autocomplete="off" autocapitalize="off">
    </Field>
  </FormDialog>
</template>
