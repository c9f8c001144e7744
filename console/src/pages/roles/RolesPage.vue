<script setup lang="ts">
import { Pencil, Plus, Trash2, UserRound } from 'lucide-vue-next'
import type { Role } from 'toolyard/client'
import { computed, shallowRef } from 'vue'
import { client, info, me } from '../../api'
import ConfirmDialog from '../../components/ConfirmDialog.vue'
import EmptyState from '../../components/EmptyState.vue'
import IconButton from '../../components/IconButton.vue'
import LoadState from '../../components/LoadState.vue'
import Page from '../../components/Page.vue'
import RoleAvatar from '../../components/RoleAvatar.vue'
import ShowMore from '../../components/ShowMore.vue'
import { t } from '../../i18n'
import { usePages } from '../../requests/pages'
import RoleDialog from './RoleDialog.vue'
import { strategyName } from './strategy-name'

const roles = usePages<Role>('/api/roles')
const mayMake = computed(() => me.value?.admin || info.value?.allow.userRoles)
const editing = shallowRef<{ role?: Role }>()
const deleting = shallowRef<Role>()

const remove = (id: string) => () => client.roles.delete(id).then(roles.reload)
</script>

<template>
  <Page :title="t('nav.roles')" :lead="t('roles.lead')">
    <template v-if="mayMake" #actions>
      <button type="button" class="button primary" @click="editing = {}">
        <Plus :size="16" />{{ t('roles.new') }}
      </button>
    </template>
    <LoadState v-slot="{ value: { items } }" :of="roles">
      <EmptyState
        v-if="items.length === 0"
        :icon="UserRound"
        :title="t('roles.none')"
        :text="t(mayMake ? 'roles.noneText' : 'roles.noneForUsers')"
      />
      <div class="roles">
        <article v-for="role in items" :key="role.id" class="card stack tight">
          <div class="row">
            <RoleAvatar :role="role" />
            <h2 class="grow clip">{{ role.name }}</h2>
            <span v-if="role.editable">
              <IconButton
                :icon="Pencil"
                :label="t('common.editNamed', { name: role.name })"
                @click="editing = { role }"
              />
              <IconButton
                :icon="Trash2"
                :label="t('common.deleteNamed', { name: role.name })"
                @click="deleting = role"
              />
            </span>
          </div>
          <p class="grow muted wrap">{{ (role.description || role.systemPrompt).slice(0, 240) }}</p>
          <div class="row">
            <span class="badge tone-plain">{{
              role.tools ? t('roles.toolCount', { count: role.tools.length }) : t('roles.allTools')
            }}</span>
            <span v-if="role.strategy" class="badge tone-info">{{ strategyName(role.strategy) }}</span>
            <span v-if="role.model" class="badge tone-plain">{{ role.model }}</span>
          </div>
        </article>
      </div>
      <ShowMore :of="roles" />
    </LoadState>
    <RoleDialog v-if="editing" :role="editing.role" :reload="roles.reload" @close="editing = undefined" />
    <ConfirmDialog
      v-if="deleting"
      :title="t('common.deleteAsk', { name: deleting.name })"
      :text="t('roles.deleteText')"
      :act="remove(deleting.id)"
      @close="deleting = undefined"
    />
  </Page>
</template>

<style scoped>
.roles {
  display: grid;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 300px), 1fr));
  gap: 16px;
}
</style>
