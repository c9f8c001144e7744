<script setup lang="ts">
import { CheckCheck } from 'lucide-vue-next'
import type { Receipt } from 'toolyard/client'
import { computed, ref } from 'vue'
import { client } from '../../api'
import { countInbox } from '../../calls/inbox-count'
import ErrorNotice from '../../components/ErrorNotice.vue'
import { describeFailure } from '../../errors'
import { formatCount } from '../../format'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import type { Entry } from '../../thread/entries'

/** A program may make thousands of calls, so only this many of each kind are drawn at first. */
const PORTION = 10
const STEP = 50

/** What happened under a call: its inner calls, or the work of a sub-agent. */
const props = defineProps<{ entries: readonly Entry[] }>()
const limit = ref(PORTION)

function waits(entry: Entry): boolean {
  return entry.kind === 'call' && (entry.pending !== undefined || entry.children.some(waits))
}

function isInner(entry: Entry): boolean {
  return entry.kind === 'call' && entry.inner === true
}

/** The first inner calls that wait for a person, the latest of the others, and all that is not an inner call. */
const shown = computed(() => {
  const inner = props.entries.filter(isInner)
  const hidden = new Set([
    ...inner.filter(waits).slice(limit.value),
    ...inner.filter((entry) => !waits(entry)).slice(0, -limit.value),
  ])
  return props.entries.filter((entry) => !hidden.has(entry))
})
const hiddenCount = computed(() => props.entries.length - shown.value.length)

/** The approvals that the session's owner decides. */
const approvals = computed(() =>
  props.entries.flatMap((entry) => {
    const pending = entry.kind === 'call' && entry.inner && entry.pending
    return pending && pending.waitingFor === 'approval' && !pending.approvers ? [pending.id] : []
  }),
)

/** It decides only the calls that were waiting at the click, and not those that the program asks for afterwards. */
const decide = useAction(async (send: (id: string) => Promise<Receipt>) => {
  let refusal: Receipt['status'] | undefined
  for (const id of approvals.value) {
    // An earlier decision may have ended the program, and with it this call.
    if (!approvals.value.includes(id)) continue
    const { status } = await send(id)
    if (status !== 'accepted' && status !== 'duplicate') refusal ??= status
  }
  void countInbox()
  if (refusal && approvals.value.length > 0) throw new Error(describeFailure({ code: refusal, message: '' }))
})
</script>

<template>
  <button v-if="hiddenCount > 0" type="button" class="button quiet" @click="limit += STEP">
    {{ t('call.moreCalls', { count: formatCount(hiddenCount) }) }}
  </button>
  <template v-for="entry in shown" :key="entry.key"><slot :entry="entry" /></template>
  <div v-if="approvals.length > 1" class="row">
    <button type="button" class="button primary" :disabled="decide.busy" @click="decide.run(client.calls.approve)">
      <CheckCheck :size="15" />{{ t('answer.approveAll', { count: formatCount(approvals.length) }) }}
    </button>
    <button type="button" class="button danger" :disabled="decide.busy" @click="decide.run(client.calls.deny)">
      {{ t('answer.denyAll', { count: formatCount(approvals.length) }) }}
    </button>
  </div>
  <ErrorNotice :error="decide.error" />
</template>
