<script setup lang="ts">
import { FileText } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { RouterLink } from 'vue-router'
import { type PromptEntry, pathOf } from '../../catalogue/entries'
import EmptyState from '../../components/EmptyState.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import SearchBox from '../../components/SearchBox.vue'
import { formatRelative } from '../../format'
import { t } from '../../i18n'
import { useLoad } from '../../requests/load'
import { readAll } from '../../requests/pages'
import { matches } from '../../search'
import { drafts } from './drafts'

const prompts = useLoad(() => readAll<PromptEntry>('/api/prompts'))
const search = ref('')
const found = computed(() => prompts.value?.filter(({ code, text }) => matches(search.value, code, text)) ?? [])
</script>

<template>
  <Page :title="t('nav.prompts')" :lead="t('prompts.lead')">
    <template #actions><SearchBox v-model="search" /></template>
    <LoadState :of="prompts">
      <EmptyState
        v-if="found.length === 0"
        :icon="FileText"
        :title="t(search ? 'common.noMatch' : 'prompts.none')"
        :text="search ? undefined : t('prompts.noneText')"
      />
      <div v-else class="card flush rows">
        <RouterLink
          v-for="{ code, text, version, edited, declared, updatedAt } in found"
          :key="code"
          :to="pathOf('prompts', code)"
        >
          <div class="grow">
            <div class="row">
              <strong class="mono wrap">{{ code }}</strong>
              <span class="badge tone-plain">v{{ version }}</span>
              <span v-if="edited && declared" class="badge tone-info">{{ t('prompts.edited') }}</span>
              <span v-if="drafts.has(code)" class="badge tone-warn">{{ t('prompts.unsaved') }}</span>
            </div>
            <p class="muted clip">{{ text.slice(0, 300) }}</p>
          </div>
          <span class="muted small wide-only">{{ formatRelative(updatedAt) }}</span>
        </RouterLink>
      </div>
    </LoadState>
  </Page>
</template>

<style scoped>
strong {
  font-size: 13.5px;
  font-weight: 600;
}
</style>
