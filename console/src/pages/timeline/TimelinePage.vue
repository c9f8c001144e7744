<script setup lang="ts">
import { computed } from 'vue'
import { useRoute } from 'vue-router'
import ThreadTimeline from './ThreadTimeline.vue'

const props = defineProps<{ code: string; runId?: string }>()
const route = useRoute()
/** A thread that was found in the list is shown itself, whichever branch its session is on. */
const threadId = computed(() => (route.name === 'thread' ? String(route.query.branch ?? props.code) : undefined))
</script>

<template>
  <ThreadTimeline :key="`${code} ${threadId}`" :code="code" :run-id="runId" :thread-id="threadId" />
</template>
