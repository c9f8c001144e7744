<script setup lang="ts">
import { client } from '../../api'
import LoadState from '../../components/LoadState.vue'
import { useLoad } from '../../requests/load'
import TaskCard from './TaskCard.vue'
import type { Task } from './task'

const props = defineProps<{ id: string }>()
let last: Task | undefined
const task = useLoad(
  async () => {
    if (!last?.envelope) last = await client.request<Task>('GET', `/api/tasks/${props.id}`)
    return last
  },
  { everyMs: 1000 },
)
</script>

<template>
  <LoadState v-slot="{ value }" :of="task"><TaskCard :task="value" expanded @changed="task.reload()" /></LoadState>
</template>
