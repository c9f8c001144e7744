<script setup lang="ts">
import { PanelLeft, SquarePen } from 'lucide-vue-next'
import type { Role, Session } from 'toolyard/client'
import { computed, ref } from 'vue'
import { RouterLink, useRouter } from 'vue-router'
import IconButton from '../../components/IconButton.vue'
import LoadState from '../../components/LoadState.vue'
import ShowMore from '../../components/ShowMore.vue'
import { t } from '../../i18n'
import { useLoad } from '../../requests/load'
import { readAll, usePages } from '../../requests/pages'
import Conversation from './Conversation.vue'
import NewChat from './NewChat.vue'
import SessionList from './SessionList.vue'

const props = defineProps<{ code?: string }>()
const router = useRouter()
const listOpen = ref(false)
const sessions = usePages<Session>('/api/sessions', { everyMs: 15_000 })
const roles = useLoad(() => readAll<Role>('/api/roles'))
const listed = computed(() => sessions.value?.items.find(({ sessionCode }) => sessionCode === props.code))
const view = computed(() =>
  props.code
    ? {
        is: Conversation,
        props: { code: props.code, listed: listed.value, roles: roles.value ?? [], onBegun: sessions.reload },
      }
    : { is: NewChat, props: { roles, onStarted } },
)

function onStarted(code: string): void {
  void router.push({ name: 'chat', params: { code } })
  void sessions.reload()
}

function closeOnLink({ target }: Event): void {
  if ((target as Element).closest('a')) listOpen.value = false
}

function closeBeside({ target }: Event): void {
  if (!(target as Element).closest('.toggle')) listOpen.value = false
}
</script>

<template>
  <div class="chat" :class="{ listOpen }">
    <aside :aria-label="t('chat.sessions')" @click="closeOnLink" @keydown.esc="listOpen = false">
      <RouterLink to="/chat" class="button"><SquarePen :size="15" />{{ t('chat.new') }}</RouterLink>
      <div class="stack sessions">
        <LoadState v-slot="{ value }" :of="sessions">
          <SessionList :sessions="value.items" :roles="roles.value ?? []" :current="code" :reload="sessions.reload" />
          <ShowMore :of="sessions" />
        </LoadState>
      </div>
    </aside>
    <div class="pane" @pointerdown="closeBeside">
      <component :is="view.is" :key="code" v-bind="view.props">
        <IconButton
          :label="t('chat.sessions')"
          :aria-expanded="listOpen"
          @click="listOpen = !listOpen"
          :icon="PanelLeft"
          class="toggle"
        />
      </component>
    </div>
  </div>
</template>

<style scoped>
.chat {
  --column: 760px;
  --gutter: 28px;
  --bar: 56px;
  position: relative;
  display: flex;
  flex: 1;
  min-height: 0;
}

aside {
  display: flex;
  flex: none;
  flex-direction: column;
  gap: 11px;
  width: 232px;
  padding: 11px 10px 0;
  border-right: 1px solid var(--line);
  background: var(--canvas);
}

.sessions {
  flex: 1;
  padding-bottom: 10px;
  overflow-y: auto;
}

.pane {
  position: relative;
  display: flex;
  flex: 1;
  flex-direction: column;
  min-width: 0;
  background: var(--surface);
}

.pane :deep(.bar) {
  display: flex;
  flex: none;
  align-items: center;
  gap: 10px;
  height: var(--bar);
  padding: 0 var(--gutter);
  border-bottom: 1px solid var(--line);
}

@media (min-width: 1021px) {
  .toggle,
  .pane :deep(.bar.bare) {
    display: none;
  }
}

@media (max-width: 1020px) {
  .chat {
    --gutter: 12px;
    --bar: 46px;
  }

  aside {
    position: absolute;
    inset: var(--bar) auto 0 0;
    z-index: 2;
    width: min(320px, 86%);
    box-shadow: var(--shadow-high);
  }

  .chat:not(.listOpen) aside {
    display: none;
  }
}
</style>
