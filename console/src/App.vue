<script setup lang="ts">
import { ApiError } from 'toolyard/client'
import { shallowRef, watch, watchEffect } from 'vue'
import { useRoute } from 'vue-router'
import { client, enter, me } from './api'
import LoadState from './components/LoadState.vue'
import Frame from './Frame.vue'
import { t } from './i18n'
import LoginPage from './pages/LoginPage.vue'
import { useLoad } from './requests/load'
import { router } from './router'

const route = useRoute()
const linkRefused = shallowRef(false)

const start = useLoad(async () => {
  await router.isReady()
  const { token } = route.query
  try {
    // The token leaves the address bar and the history before it is used.
    if (route.name === 'link') await router.replace('/chat')
    await enter(
      token ? client.request('POST', '/api/auth/link', { body: { token } }) : client.request('GET', '/api/me'),
    )
  } catch (error) {
    if (!(error instanceof ApiError && error.status >= 400 && error.status < 500)) throw error
    linkRefused.value = Boolean(token)
    // A link that was used before is no reason to end a login that still holds.
    if (token) await enter(client.request('GET', '/api/me')).catch(() => {})
  }
  return true
})

router.afterEach((to, from) => {
  if (to.name === 'link' && from.matched.length > 0) void start.reload()
})

watch(me, () => {
  linkRefused.value = false
})

watchEffect(() => {
  document.title = me.value && route.meta.section ? `${t(`nav.${route.meta.section}`)} · Toolyard` : 'Toolyard'
})
</script>

<template>
  <main v-if="!start.value"><LoadState :of="start" /></main>
  <Frame v-else-if="me" :key="me.id" />
  <LoginPage v-else :link-refused="linkRefused" />
</template>
