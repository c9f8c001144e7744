<script setup lang="ts">
import { Pencil, Trash2 } from 'lucide-vue-next'
import type { Session } from 'toolyard/client'
import { ref, shallowRef } from 'vue'
import { RouterLink, useRouter } from 'vue-router'
import { client } from '../../api'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import IconButton from '../../components/IconButton.vue'
import { formatRelative } from '../../format'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ sessions: readonly Session[]; current?: string; reload: () => Promise<void> }>()
const router = useRouter()
const dialog = shallowRef<{ readonly to: 'rename' | 'delete'; readonly code: string }>()
const title = ref('')

const change = useAction(async () => {
  if (!dialog.value) return
  const { to, code } = dialog.value
  await (to === 'rename' ? client.sessions.rename(code, title.value) : client.sessions.delete(code))
  if (to === 'delete' && code === props.current) await router.replace('/chat')
  await props.reload()
})

function ask(to: 'rename' | 'delete', session: Session): void {
  change.error = undefined
  title.value = session.title ?? ''
  dialog.value = { to, code: session.sessionCode }
}
</script>

<template>
  <p v-if="sessions.length === 0" class="muted none">{{ t('chat.noSessions') }}</p>
  <ul v-else>
    <li v-for="session in sessions" :key="session.sessionCode" :class="{ current: session.sessionCode === current }">
      <RouterLink :to="`/chat/${encodeURIComponent(session.sessionCode)}`" class="grow">
        <span class="clip">{{ session.title ?? t('chat.untitled') }}</span>
        <small class="muted">{{ formatRelative(session.createdAt) }}</small>
      </RouterLink>
      <IconButton :label="t('chat.rename')" @click="ask('rename', session)" :icon="Pencil" />
      <IconButton :label="t('chat.delete')" @click="ask('delete', session)" :icon="Trash2" />
    </li>
  </ul>
  <FormDialog v-if="dialog?.to === 'rename'" :title="t('chat.rename')" :action="change" @close="dialog = undefined">
    <Field v-slot="{ control }" :label="t('chat.title')"
      ><input v-model="title" v-bind="control" required maxlength="200"></Field
    >
  </FormDialog>
  <FormDialog
    v-else-if="dialog"
    :title="t('chat.delete')"
    :action="change"
    :confirm="t('common.delete')"
    danger
    @close="dialog = undefined"
  >
    <p>{{ t('chat.deleteWarning', { title: title || t('chat.untitled') }) }}</p>
  </FormDialog>
</template>

<style scoped>
ul {
  margin: 0;
  padding: 0;
  list-style: none;
}

li {
  display: flex;
  align-items: center;
  margin-bottom: 2px;
  border-radius: var(--radius);
}

li:hover,
.current {
  background: var(--sunken);
}

a {
  display: grid;
  padding: 6px 10px;
  border-radius: inherit;
  color: inherit;
  font-size: 13px;
  text-decoration: none;
  outline-offset: -2px;
}

.current span {
  font-weight: 600;
}

small {
  font-size: 11.5px;
}

li .button.icon {
  width: 28px;
}

@media (hover: hover) {
  li:not(:hover, :focus-within) .button.icon {
    width: 0;
    border: 0;
    opacity: 0;
    overflow: hidden;
  }
}

.none {
  padding: 8px 10px;
  font-size: 13px;
}
</style>
