import type { Content, MessageVersions } from 'toolyard/client'
import { computed, type InjectionKey, inject, provide, type Ref, watch } from 'vue'
import { sender } from '../../calls/browser-tools'
import { useLoad } from '../../requests/load'

/** What the entries of a conversation can do to its branches. */
interface Branching {
  /** False once the session has ended. */
  readonly canSend: Readonly<Ref<boolean>>
  versionsOf(messageId: string): MessageVersions | undefined
  edit(messageId: string, content: Content, id: string): Promise<unknown>
  regenerate(messageId: string): Promise<unknown>
  switchTo(branch: string): Promise<unknown>
}

const BRANCHING: InjectionKey<Branching> = Symbol('branching')

/** The session's stream reports each switch, whichever tab made it, so nothing here changes the transcript. */
export function provideBranching(code: string, branch: () => string | undefined, canSend: () => boolean): void {
  const branches = useLoad(() => sender().sessions.branches(code))
  watch(branch, (now, before) => (before ?? branches.value?.current ?? now) !== now && branches.reload())
  const versions = computed(() => new Map(branches.value?.versions.map((one) => [one.messageId, one])))
  provide(BRANCHING, {
    canSend: computed(canSend),
    versionsOf: (messageId) => versions.value.get(messageId),
    edit: (replaces, content, id) => sender().sessions.send(code, content, { replaces, id }),
    regenerate: (messageId) => sender().sessions.resend(code, { messageId }),
    switchTo: (id) => sender().sessions.switchBranch(code, id),
  })
}

/** Undefined outside a conversation. */
export const useBranching = (): Branching | undefined => inject(BRANCHING, undefined)
