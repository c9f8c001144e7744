<script setup lang="ts" generic="Value">
import { CircleAlert, LoaderCircle } from 'lucide-vue-next'
import { describeError } from '../api'
import { t } from '../i18n'
import type { Loaded } from '../requests/load'
import EmptyState from './EmptyState.vue'
import ErrorNotice from './ErrorNotice.vue'

defineProps<{ of: Loaded<Value> }>()
</script>

<template>
  <template v-if="of.value !== undefined">
    <ErrorNotice :error="of.error" />
    <slot :value="of.value" />
  </template>
  <EmptyState
    v-else-if="of.error"
    role="alert"
    :icon="CircleAlert"
    :title="t('common.loadFailed')"
    :text="describeError(of.error)"
  >
    <button type="button" class="button" @click="of.reload()">{{ t('common.retry') }}</button>
  </EmptyState>
  <p v-else class="row muted loading" role="status">
    <LoaderCircle :size="16" class="spin" />{{ t('common.loading') }}
  </p>
</template>

<style scoped>
.loading {
  justify-content: center;
  padding: 64px 16px;
}
</style>
