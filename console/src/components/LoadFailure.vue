<script setup lang="ts">
import { CircleAlert } from 'lucide-vue-next'
import { t } from '../i18n'
import EmptyState from './EmptyState.vue'

defineProps<{ text: string }>()
const emit = defineEmits<{ retry: [] }>()
</script>

<template>
  <EmptyState role="alert" :icon="CircleAlert" :title="t('common.loadFailed')" :text="text">
    <button type="button" class="button" @click="emit('retry')">{{ t('common.retry') }}</button>
  </EmptyState>
</template>
