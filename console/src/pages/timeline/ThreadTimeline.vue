<script setup lang="ts">
import { ArrowLeft, ChevronLeft, ChevronRight, Download, GitFork, Repeat2, SearchX } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { RouterLink, useRouter } from 'vue-router'
import { client, readsThreads } from '../../api'
import EmptyState from '../../components/EmptyState.vue'
import ErrorNotice from '../../components/ErrorNotice.vue'
import IconButton from '../../components/IconButton.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import ReconnectingNotice from '../../components/ReconnectingNotice.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import type { StoredEvent } from '../../thread/entries'
import { useSession } from '../../thread/follow-session'
import { runsOf } from '../../thread/runs'
import ExportDialog from './ExportDialog.vue'
import RunTimeline from './RunTimeline.vue'

/** `threadId` is given when the page was opened from the list of threads. Without `runId`, the latest run is shown. */
const props = defineProps<{ code: string; runId?: string; threadId?: string }>()
const router = useRouter()
const cameFrom = String(router.options.history.state.back)
/** The list, with the filters that it was left with. */
const listPath = cameFrom.startsWith('/threads?') ? cameFrom : '/threads'
const stored: StoredEvent[] = []
const { loaded, session, connected } = useSession(
  props.code,
  {
    take: (event) => void ('seq' in event && stored.push(event)),
    view: () => stored.length,
    reset: () => stored.splice(0),
  },
  props.threadId,
)
const events = computed(() => stored.slice(0, loaded.value ?? 0))
const runs = computed(() => runsOf(events.value))
const index = computed(() => runs.value.findLastIndex(({ id }) => !props.runId || id === props.runId))
const run = computed(() => runs.value[index.value])
const isOwn = computed(() => session.value !== undefined && !session.value.readOnly)

const exporting = ref(false)
const replaying = ref(false)
const fork = useAction(async (before: string | number) => {
  const { sessionCode } = await client.sessions.fork(props.code, { before, branch: session.value?.branch })
  await router.push({ name: 'chat', params: { code: sessionCode } })
})

function turn(by: number): void {
  void router.replace({ params: { runId: runs.value[index.value + by]?.id }, query: router.currentRoute.value.query })
}
</script>

<template>
  <Page :title="run ? run.title || t('timeline.untitled') : t('timeline.title')">
    <template #back>
      <RouterLink v-if="threadId" :to="listPath"><ArrowLeft :size="14" />{{ t('nav.threads') }}</RouterLink>
      <RouterLink v-else :to="{ name: 'chat', params: { code } }"
        ><ArrowLeft :size="14" />{{ t('timeline.back') }}</RouterLink
      >
    </template>
    <template v-if="run" #actions>
      <div class="row">
        <button
          v-if="isOwn"
          type="button"
          class="button"
          :title="t('timeline.forkRun')"
          :disabled="fork.busy"
          @click="fork.run(run.id)"
        >
          <GitFork :size="15" />{{ t('timeline.fork') }}
        </button>
        <template v-if="readsThreads">
          <button type="button" class="button" :aria-expanded="replaying" @click="replaying = !replaying">
            <Repeat2 :size="15" />{{ t('replay.title') }}
          </button>
          <button type="button" class="button" @click="exporting = true">
            <Download :size="15" />{{ t('export.title') }}
          </button>
        </template>
      </div>
    </template>
    <ReconnectingNotice v-if="!connected" />
    <ErrorNotice :error="fork.error" />
    <LoadState :of="loaded">
      <RunTimeline
        v-if="run && session"
        :key="run.id"
        v-model:replaying="replaying"
        :session="session"
        :events="events"
        :run-id="run.id"
        :fork="isOwn ? fork : undefined"
      >
        <span v-if="runs.length > 1" class="row muted pager">
          <IconButton :label="t('timeline.earlier')" :icon="ChevronLeft" :disabled="index === 0" @click="turn(-1)" />
          {{ t('timeline.runOf', { number: index + 1, count: runs.length }) }}
          <IconButton
            :label="t('timeline.later')"
            :icon="ChevronRight"
            :disabled="index === runs.length - 1"
            @click="turn(1)"
          />
        </span>
      </RunTimeline>
      <EmptyState v-else :icon="SearchX" :title="t('timeline.missing')" />
    </LoadState>
    <ExportDialog v-if="exporting && session" :session="session" @close="exporting = false" />
  </Page>
</template>

<style scoped>
.pager {
  gap: 2px;
  margin-inline-start: auto;
}
</style>
