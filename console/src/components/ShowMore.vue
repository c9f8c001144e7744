<script setup lang="ts">
import { t } from '../i18n'
import { useAction } from '../requests/action'
import type { Paged } from '../requests/pages'

const props = defineProps<{ of: Paged<unknown> }>()
const more = useAction(() => props.of.more())
</script>

<template>
  <button v-if="of.value?.nextCursor" type="button" class="button" :disabled="more.busy" @click="more.run()">
    {{ t('common.more') }}
  </button>
</template>

<style scoped>
.button {
  align-self: center;
}
</style>
