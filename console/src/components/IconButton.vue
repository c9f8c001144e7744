<script setup lang="ts">
import type { Component } from 'vue'

const { look = 'quiet' } = defineProps<{ icon: Component; label: string; look?: 'quiet' | 'raised' | 'primary' }>()
</script>

<template>
  <button type="button" class="button icon" :class="look" :aria-label="label" :title="label">
    <component :is="icon" :size="16" />
  </button>
</template>
