<script setup lang="ts" generic="Value">
import { LoaderCircle } from 'lucide-vue-next'
import { describeError } from '../errors'
import { t } from '../i18n'
import type { Loaded } from '../requests/load'
import ErrorNotice from './ErrorNotice.vue'
import LoadFailure from './LoadFailure.vue'

defineProps<{ of: Loaded<Value> }>()
</script>

<template>
  <template v-if="of.value !== undefined">
    <ErrorNotice :error="of.error" />
    <slot :value="of.value" />
  </template>
  <LoadFailure v-else-if="of.error" :text="describeError(of.error)" @retry="of.reload()" />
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
