<script setup lang="ts">
import type { Session } from 'toolyard/client'
import { ref } from 'vue'
import { client } from '../../api'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'

const props = defineProps<{ session: Session; reload: () => Promise<void> }>()
const title = ref(props.session.title ?? '')
const rename = useAction(() => client.sessions.rename(props.session.sessionCode, title.value).then(props.reload))
</script>

<template>
  <FormDialog :title="t('chat.rename')" :action="rename">
    <Field v-slot="{ control }" :label="t('chat.title')" :problem="rename.problemWith('title')">
      <input v-model="title" v-bind="control" required maxlength="200">
    </Field>
  </FormDialog>
</template>
