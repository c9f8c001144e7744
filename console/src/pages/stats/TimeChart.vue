<script setup lang="ts">
import { computed } from 'vue'
import { formatTime } from '../../format'
import { t } from '../../i18n'
import StackedBar from './StackedBar.vue'
import { type Part, peakOf, type Stats, type Tally } from './tally'

const props = defineProps<{
  title: string
  series: Stats['series']
  parts: readonly Part[]
  format: (value: number) => string
  describe: (tally: Tally) => string
}>()
const peak = computed(() => peakOf(props.parts, props.series))
const captionOf = (bucket: Stats['series'][number]): string => `${formatTime(bucket.at)}: ${props.describe(bucket)}`
</script>

<template>
  <section class="card stack">
    <div class="row">
      <h2>{{ title }}</h2>
      <span v-for="{ name, color } in parts" :key="name" class="muted small"
        ><i :style="{ background: color }" />{{ t(`stats.${name}`) }}</span
      >
    </div>
    <div class="muted small" aria-hidden="true">
      {{ format(peak) }}
      <div class="plot">
        <StackedBar
          v-for="bucket in series"
          :key="bucket.at"
          :parts="parts"
          :tally="bucket"
          :peak="peak"
          :title="captionOf(bucket)"
          upright
        />
      </div>
      <div class="row">
        <span class="grow">{{ series[0] && formatTime(series[0].at) }}</span>{{ t('stats.now') }}
      </div>
    </div>
    <ul class="for-readers">
      <li v-for="bucket in series.filter(({ calls }) => calls > 0)" :key="bucket.at">{{ captionOf(bucket) }}</li>
    </ul>
  </section>
</template>

<style scoped>
h2 {
  margin-right: auto;
}

.plot {
  display: flex;
  gap: 1px;
  height: 130px;
  margin-bottom: 4px;
  border-top: 1px dashed var(--line);
  border-bottom: 1px solid var(--line-strong);
}

i {
  display: inline-block;
  width: 8px;
  height: 8px;
  margin: 0 4px;
  border-radius: 2px;
}

@media (max-width: 760px) {
  h2 {
    width: 100%;
  }

  .plot {
    gap: 0;
  }
}
</style>
