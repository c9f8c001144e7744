<script setup lang="ts">
import { computed } from 'vue'
import { t } from '../i18n'
import { isRecord } from '../is-record'
import { percentOf } from './progress'

/** A tool may report anything. A share of the work gets a bar, and words are shown as they are. */
const props = defineProps<{ progress: unknown }>()
const percent = computed(() => percentOf(props.progress))
const words = computed(() => {
  const values = isRecord(props.progress) ? Object.values(props.progress) : [props.progress]
  const said = values.filter((value) => typeof value === 'string').join(' · ')
  return said || (percent.value === undefined ? (JSON.stringify(props.progress) ?? '') : `${percent.value}%`)
})
</script>

<template>
  <p class="row muted">
    <progress v-if="percent !== undefined" :value="percent" max="100" :aria-label="t('call.progress')" />
    <small class="grow clip">{{ words.slice(0, 300) }}</small>
  </p>
</template>
