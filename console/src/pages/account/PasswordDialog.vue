<script setup lang="ts">
import { reactive } from 'vue'
import { client, me, type User } from '../../api'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ user: User }>()
const emit = defineEmits<{ saved: [] }>()
const body = reactive({ current: '', password: '' })

const save = useAction(async () => {
  await client.request('PUT', '/api/me/password', { body })
  me.value = { ...props.user, hasPassword: true }
  emit('saved')
})
</script>

<template>
  <FormDialog :title="t(user.hasPassword ? 'account.change' : 'account.set')" :action="save">
    <!-- Tells a password manager whose password it is. -->
    <input :value="user.name" autocomplete="username" hidden>
    <Field
      v-if="user.hasPassword"
      v-slot="{ control }"
      :label="t('account.current')"
      :hint="t('account.currentHint')"
      :problem="save.problemWith('current') && t('account.wrong')"
    >
      <input v-model="body.current" v-bind="control" type="password" autocomplete="current-password">
    </Field>
    <Field
      v-slot="{ control }"
      :label="t('account.password')"
      :hint="t('account.passwordHint')"
      :problem="save.problemWith('password')"
    >
      <input
        v-model="body.password"
        v-bind="control"
        type="password"
        autocomplete="new-password"
        minlength="8"
        required
      >
    </Field>
  </FormDialog>
</template>
