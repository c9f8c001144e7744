<script setup lang="ts">
import { shallowRef, watch, watchEffect } from 'vue'
import { RouterView, useRoute } from 'vue-router'
import { me } from './api'
import LoadFailure from './components/LoadFailure.vue'
import LoadState from './components/LoadState.vue'
import Frame from './Frame.vue'
import { t } from './i18n'
import { logInByLink, resumeLogin } from './login'
import LoginPage from './pages/LoginPage.vue'
import { useLoad } from './requests/load'
import { router } from './router'

const route = useRoute()
const linkRefused = shallowRef(false)
/** The page whose code could not be fetched. */
const unloaded = shallowRef<string>()

const start = useLoad(async () => {
  await router.isReady()
  const token = route.name === 'link' ? String(route.query.token ?? '') : ''
  const linked = token !== '' && (await logInByLink(token))
  // A link that was used before is no reason to end a login that still holds.
  linkRefused.value = !linked && !(await resumeLogin()) && token !== ''
  // Until the server has answered, the token stays in the address, for a reload or another try to use.
  if (route.name === 'link') await router.replace('/chat')
  return true
})

router.afterEach((to, from) => {
  unloaded.value = undefined
  if (to.name === 'link' && from.matched.length > 0) void start.reload()
})

// A browser remembers that a script failed to load, so only a fresh page can try again.
router.onError((_, to) => {
  unloaded.value = to.fullPath
})

function reopen(): void {
  history.replaceState(null, '', `#${unloaded.value}`)
  location.reload()
}

watch(me, () => {
  linkRefused.value = false
})

watchEffect(() => {
  document.title = me.value && route.meta.section ? `${t(`nav.${route.meta.section}`)} · Toolyard` : 'Toolyard'
})
</script>

<template>
  <main v-if="unloaded"><LoadFailure :text="t('common.pageFailed')" @retry="reopen" /></main>
  <main v-else-if="!start.value"><LoadState :of="start" /></main>
  <RouterView v-else-if="me && route.name === 'call'" />
  <Frame v-else-if="me" :key="me.id" />
  <LoginPage v-else :link-refused="linkRefused" />
</template>
