<script setup lang="ts">
import { diffLines } from 'diff'
import { computed } from 'vue'
import { t } from '../i18n'

const props = defineProps<{ before: string; after: string }>()
const parts = computed(() => {
  const [before, after] = [props.before, props.after].map((text) => text && `${text}\n`) as [string, string]
  // Texts that have little in common take too long to align, and are shown whole.
  const changes = diffLines(before, after, { stripTrailingCr: true, maxEditLength: 1000 }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ]
  return changes.map(({ value, added, removed }) => ({
    tag: added ? 'ins' : removed ? 'del' : 'span',
    lines: value.split('\n').slice(0, -1),
  }))
})
</script>

<template>
  <section class="diff mono" tabindex="0" :aria-label="t('history.changes')">
    <template v-for="({ tag, lines }, part) in parts" :key="part">
      <component :is="tag" v-for="(line, index) in lines" :key="index">{{ line }}</component>
    </template>
  </section>
</template>

<style scoped>
.diff {
  max-height: 360px;
  padding: 6px 0;
  overflow-y: auto;
  border: 1px solid var(--line);
  border-radius: var(--radius);
}

.diff > * {
  display: flex;
  padding: 1px 12px 1px 0;
  overflow-wrap: anywhere;
  text-decoration: none;
  white-space: pre-wrap;
}

.diff > ::before {
  flex: 0 0 28px;
  text-align: center;
  content: " ";
}

ins {
  background: var(--ok-soft);
  color: var(--ok);
}

del {
  background: var(--bad-soft);
  color: var(--bad);
}

.diff > ins::before {
  content: "+";
}

.diff > del::before {
  content: "−";
}
</style>
