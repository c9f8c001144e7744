<script setup lang="ts">
import { reactive } from 'vue'
import { client, me, type User } from '../../api'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ user?: User; reload: () => Promise<void> }>()
const { id, name = '', admin = false, permissions = [] } = props.user ?? {}
const form = reactive({ name, admin, password: '', permissions: permissions.join(', ') })

const save = useAction(async () => {
  const names = form.permissions.split(/[,，、]/).map((permission) => permission.trim())
  const body = { ...form, password: form.password || undefined, permissions: [...new Set(names)].filter(Boolean) }
  const saved = await client.request<User>(id ? 'PATCH' : 'POST', id ? `/api/users/${id}` : '/api/users', { body })
  await props.reload()
  if (saved.id === me.value?.id) me.value = saved
})
</script>

<template>
  <FormDialog :title="user ? t('common.editNamed', { name }) : t('users.new')" :action="save">
    <Field v-slot="{ control }" :label="t('login.name')" :problem="save.problemWith('name')">
      <input v-model="form.name" v-bind="control" autocomplete="off" autocapitalize="off" required>
    </Field>
    <Field
      v-slot="{ control }"
      :label="t('login.password')"
      :hint="t(user ? 'users.keepPassword' : 'users.noPassword')"
      :problem="save.problemWith('password')"
    >
      <input v-model="form.password" v-bind="control" type="password" autocomplete="new-password" minlength="8">
    </Field>
    <Field
      v-slot="{ control }"
      :label="t('users.permissions')"
      :hint="t('users.permissionsHint')"
      :problem="save.problemWith('permissions')"
    >
      <input v-model="form.permissions" v-bind="control" autocapitalize="off">
    </Field>
    <label class="check"><input v-model="form.admin" type="checkbox">{{ t('users.adminText') }}</label>
  </FormDialog>
</template>
