<script setup lang="ts">
import { computed, ref } from 'vue'
import { t } from '../i18n'
import { isRecord } from '../is-record'
import SchemaField from './content/SchemaField.vue'
import { controlFor, readSchema } from './content/schema'

/** Fields for a value that fits a JSON Schema. Put it in a `<form>`, which it stops while a field is unreadable. */
const props = defineProps<{ schema?: unknown; label?: string }>()
const model = defineModel<unknown>()
const root = ref<HTMLElement>()
const raw = ref(false)
const whole = computed(() => readSchema(props.schema))
const values = computed(() => (isRecord(model.value) ? model.value : {}))
const fields = computed(() =>
  Object.entries(readSchema(whole.value.properties)).map(([name, inner]) => {
    const schema = readSchema(inner)
    const { required } = whole.value
    return { name, schema, required: Array.isArray(required) && required.includes(name) && !('default' in schema) }
  }),
)

function set(name: string, value: unknown): void {
  model.value = Object.fromEntries(
    Object.entries({ ...values.value, [name]: value }).filter(([, kept]) => kept !== undefined),
  )
}

/** Text that is not yet JSON would be lost in the other view. */
function switchView(): void {
  const unreadable = [...(root.value?.querySelectorAll('textarea') ?? [])].find(({ validity }) => validity.customError)
  if (unreadable) unreadable.reportValidity()
  else raw.value = !raw.value
}
</script>

<template>
  <div ref="root" class="stack tight">
    <SchemaField v-if="raw" v-model="model" label="JSON" :schema="{}" />
    <SchemaField
      v-else-if="fields.length === 0"
      v-model="model"
      :label="label ?? (controlFor(whole) === 'json' ? 'JSON' : t('content.value'))"
      :schema="whole"
    />
    <template v-else>
      <SchemaField
        v-for="{ name, schema, required } in fields"
        :key="name"
        :label="required ? (schema.title ?? name) : t('content.optional', { name: schema.title ?? name })"
        :schema="schema"
        :required="required"
        :model-value="Object.hasOwn(values, name) ? values[name] : undefined"
        @update:model-value="set(name, $event)"
      />
    </template>
    <button v-if="fields.length > 0" type="button" class="text-button switch" @click="switchView">
      {{ t(raw ? 'content.asForm' : 'content.asJson') }}
    </button>
  </div>
</template>

<style scoped>
.switch {
  align-self: start;
  min-height: 24px;
  color: var(--accent);
  font-size: 12px;
}
</style>
