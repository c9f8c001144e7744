<script setup lang="ts">
import { ref } from 'vue'
import { t } from '../i18n'
import FormDialog from './FormDialog.vue'
import JsonView from './JsonView.vue'

const connecting = ref(false)
</script>

<template>
  <p class="banner">
    {{ t('demo.title') }}
    <button type="button" class="text-button" @click="connecting = true">{{ t('demo.connect') }}</button>
  </p>
  <FormDialog v-if="connecting" :title="t('demo.connect')" @close="connecting = false">
    <p>{{ t('demo.advice') }}</p>
    <JsonView :value="'TOOLYARD_MODEL=deepseek:deepseek-flash\nDEEPSEEK_API_KEY=…'" />
    <p>{{ t('demo.compatible') }}</p>
    <JsonView :value="'OPENAI_BASE_URL=https://…/v1\nOPENAI_API_KEY=…\nTOOLYARD_MODEL=…'" />
    <p class="muted">{{ t('demo.check') }} <code>toolyard doctor</code></p>
  </FormDialog>
</template>

<style scoped>
.banner {
  padding: 6px 16px;
  background: var(--warn-soft);
  color: var(--warn);
  font-size: 13px;
  text-align: center;
}

.banner button {
  margin: 0 4px;
  font-weight: 600;
  text-decoration: underline;
}
</style>
