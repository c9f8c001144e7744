<script setup lang="ts">
import { reactive } from 'vue'
import { client } from '../../api'
import { pathOf, type ToolEntry } from '../../catalogue/entries'
import Field from '../../components/Field.vue'
import FormDialog from '../../components/FormDialog.vue'
import { t } from '../../i18n'
import { useAction } from '../../requests/action'
import { readObject } from '../../requests/read-object'

const SECRET = '{ "$env": "NAME" }'

const props = defineProps<{ entry: ToolEntry; reload: () => Promise<void> }>()
const { code, description, config, inputSchema, declared, source } = props.entry
const form = reactive({
  description,
  config: JSON.stringify(config, null, 2),
  inputSchema: JSON.stringify(inputSchema, null, 2),
})

const save = useAction(async () => {
  const body = {
    description: form.description,
    replaceConfig: readObject('config', form.config),
    inputSchema: source === 'operator' ? readObject('inputSchema', form.inputSchema) : undefined,
    ifVersion: props.entry.version,
  }
  await client.request('PATCH', `/api${pathOf('tools', code)}`, { body }).finally(props.reload)
})
</script>

<template>
  <FormDialog :title="t('common.editNamed', { name: code })" :action="save" wide>
    <Field
      v-slot="{ control }"
      :label="t('common.description')"
      :hint="t('tools.descriptionHint')"
      :problem="save.problemWith('description')"
    >
      <textarea v-model="form.description" v-bind="control" rows="3" required />
    </Field>
    <div v-if="declared && form.description !== declared.description">
      <button type="button" class="button" @click="form.description = declared.description">
        {{ t('prompts.useDeclared') }}
      </button>
    </div>
    <Field
      v-slot="{ control }"
      :label="t('tools.storedConfig')"
      :hint="t('tools.storedHint', { example: SECRET })"
      :problem="save.problemWith('config')"
    >
      <textarea v-model="form.config" v-bind="control" class="mono" rows="7" spellcheck="false" />
    </Field>
    <Field
      v-if="source === 'operator'"
      v-slot="{ control }"
      :label="t('tools.inputSchema')"
      :problem="save.problemWith('inputSchema')"
    >
      <textarea v-model="form.inputSchema" v-bind="control" class="mono" rows="7" spellcheck="false" />
    </Field>
  </FormDialog>
</template>
