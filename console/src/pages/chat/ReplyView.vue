<script setup lang="ts">
import { CircleCheck, Eye, Lightbulb, Link, Milestone, Zap } from 'lucide-vue-next'
import { computed } from 'vue'
import MediaList from '../../components/content/MediaList.vue'
import { mediaOfFile, webAddress } from '../../components/content/media'
import JsonView from '../../components/JsonView.vue'
import Markdown from '../../components/Markdown.vue'
import { t, translateName } from '../../i18n'
import type { ReplyEntry } from '../../thread/entries'

const NODES = new Map([
  ['thought', { icon: Lightbulb, tone: 'info' }],
  ['action', { icon: Zap, tone: 'warn' }],
  ['observation', { icon: Eye, tone: 'plain' }],
  ['summary', { icon: CircleCheck, tone: 'ok' }],
])

const props = defineProps<{ reply: ReplyEntry }>()
const node = computed(() => {
  const { node: name } = props.reply
  return name && { icon: Milestone, tone: 'plain', ...NODES.get(name), label: translateName('chat.node', name) }
})
const media = computed(() => (props.reply.files ?? []).map(mediaOfFile))
</script>

<template>
  <div class="reply" :aria-busy="reply.draft">
    <span v-if="node" class="badge" :class="`tone-${node.tone}`"
      ><component :is="node.icon" :size="12" />{{ node.label }}</span
    >
    <details v-if="reply.reasoning" :open="reply.draft && !reply.text">
      <summary>{{ t('chat.reasoning') }}</summary>
      <Markdown class="muted reasoning" :text="reply.reasoning.text" />
    </details>
    <details v-for="({ name, ...call }, index) in reply.providerCalls" :key="index">
      <summary>{{ t('chat.providerCall', { name }) }}</summary>
      <JsonView :value="call" />
    </details>
    <Markdown v-if="reply.text" :class="reply.aside && reply.node ? 'muted' : 'said'" :text="reply.text.text" />
    <MediaList :media="media" />
    <ul v-if="reply.sources?.length" class="row" :aria-label="t('chat.sources')">
      <li v-for="({ url, title }, index) in reply.sources" :key="index">
        <a class="badge tone-plain" :href="webAddress(url)" :title="url" target="_blank" rel="noopener noreferrer">
          <Link :size="12" /><span class="clip">{{ title || url }}</span>
        </a>
      </li>
    </ul>
    <p v-if="reply.truncated" class="notice tone-warn">{{ t('chat.truncated') }}</p>
  </div>
</template>

<style scoped>
.reply {
  display: flex;
  flex-direction: column;
  gap: 6px;
  padding: 4px 0;
}

.reply > .badge {
  align-self: start;
}

.said {
  font-size: 14.5px;
}

summary {
  width: fit-content;
  color: var(--muted);
  font-size: 13px;
  cursor: pointer;
}

.reasoning {
  margin: 6px 0 0 4px;
  padding-left: 12px;
  border-left: 2px solid var(--line);
  font-size: 13px;
}

ul {
  margin: 0;
  padding: 0;
  list-style: none;
}

li a {
  max-width: 260px;
  min-height: 24px;
  text-decoration: none;
}
</style>
