<script setup lang="ts">
import { ref } from 'vue'
import { info, me } from '../../api'
import Page from '../../components/Page.vue'
import { t } from '../../i18n'
import ConnectionList from './ConnectionList.vue'
import KeyList from './KeyList.vue'
import PasswordDialog from './PasswordDialog.vue'

const changing = ref(false)
const saved = ref(false)
</script>

<template>
  <Page v-if="me" :title="t('nav.account')" :lead="t('account.lead')">
    <section class="card row">
      <div class="grow about">
        <div class="row">
          <h2 class="wrap">{{ me.name }}</h2>
          <span v-if="me.admin" class="badge tone-info">{{ t('users.admin') }}</span>
          <span v-for="permission in me.permissions" :key="permission" class="badge tone-plain">{{ permission }}</span>
        </div>
        <p class="muted" role="status">
          {{ t(saved ? 'account.saved' : me.hasPassword ? 'account.hasPassword' : 'account.noPassword') }}
        </p>
      </div>
      <button type="button" class="button" :class="{ primary: !me.hasPassword }" @click="changing = true">
        {{ t(me.hasPassword ? 'account.change' : 'account.set') }}
      </button>
    </section>
    <section class="card"><KeyList :user-id="me.id" /></section>
    <section class="card"><ConnectionList /></section>
    <p class="muted small">
      Toolyard {{ [info?.version, info?.model].filter(Boolean).join(' · ') }} · <a href="api/openapi.json">OpenAPI</a>
    </p>
    <PasswordDialog v-if="changing" :user="me" @saved="saved = true" @close="changing = false" />
  </Page>
</template>

<style scoped>
.about {
  flex-basis: 240px;
}
</style>
