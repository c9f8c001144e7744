<script setup lang="ts">
import type { Tool } from '../../catalogue/entries'
import { t } from '../../i18n'

defineProps<{ tool: Tool }>()
</script>

<template>
  <span v-if="!tool.enabled" class="badge tone-bad">{{ t('tools.off') }}</span>
  <span v-if="tool.kind !== 'pure_tool'" class="badge tone-plain">{{ t(`tools.${tool.kind}`) }}</span>
  <span v-if="tool.entry?.toolset" class="badge tone-plain toolset">{{ tool.entry.toolset }}</span>
  <span v-if="tool.asynchronous" class="badge tone-plain">{{ t('tools.task') }}</span>
  <span v-if="tool.side" class="badge" :class="tool.side === 'server' ? 'tone-plain' : 'tone-info'">{{
    t(`tools.${tool.side}`)
  }}</span>
  <span v-if="tool.approval && tool.approval !== 'never'" class="badge tone-warn">{{
    t(`tools.${tool.approval}`)
  }}</span>
</template>

<style scoped>
/* A toolset may be named by a long path or URL. */
.toolset {
  display: inline-block;
  max-width: 200px;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
</style>
