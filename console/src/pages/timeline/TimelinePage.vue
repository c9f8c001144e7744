<script setup lang="ts">
import { ArrowLeft } from 'lucide-vue-next'
import { RouterLink } from 'vue-router'
import Page from '../../components/Page.vue'
import { t } from '../../i18n'
import RunTimeline from './RunTimeline.vue'

defineProps<{ code: string; runId: string }>()
</script>

<template>
  <Page :title="t('timeline.title')">
    <template #actions>
      <RouterLink class="button" :to="{ name: 'chat', params: { code } }"
        ><ArrowLeft :size="15" />{{ t('timeline.back') }}</RouterLink
      >
    </template>
    <RunTimeline :key="code" :code="code" :run-id="runId" />
  </Page>
</template>
