<script setup lang="ts">
import { client } from '../../api'
import { pathOf, type Tool } from '../../catalogue/entries'
import ErrorNotice from '../../components/ErrorNotice.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ tool: Tool; reload: () => Promise<void> }>()
const flip = useAction(async () => {
  await client.request('PATCH', `/api${pathOf('tools', props.tool.code)}`, { body: { enabled: !props.tool.enabled } })
  await props.reload()
})
</script>

<template>
  <button
    type="button"
    role="switch"
    :aria-checked="tool.enabled"
    :aria-label="t('tools.offer', { name: tool.code })"
    :title="t('tools.offer', { name: tool.code })"
    @click="flip.run()"
  />
  <FormDialog v-if="flip.error" :title="tool.code" @close="flip.error = undefined"
    ><ErrorNotice :error="flip.error" /></FormDialog
  >
</template>

<style scoped>
button {
  position: relative;
  flex: none;
  width: 40px;
  height: 24px;
  padding: 3px;
  border: 0;
  border-radius: 12px;
  background: var(--line-strong);
  cursor: pointer;
}

button::before {
  display: block;
  width: 18px;
  height: 18px;
  border-radius: 50%;
  background: var(--surface);
  content: "";
  transition: translate 0.12s;
}

[aria-checked="true"] {
  background: var(--accent);
}

[aria-checked="true"]::before {
  translate: 16px;
}
</style>
