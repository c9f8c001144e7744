<script setup lang="ts">
import { LoaderCircle } from 'lucide-vue-next'
import { t } from '../i18n'
</script>

<template>
  <p class="row notice tone-warn" role="alert"><LoaderCircle :size="14" class="spin" />{{ t('chat.reconnecting') }}</p>
</template>
