import DOMPurify from 'dompurify'
import MarkdownIt from 'markdown-it'
import { shallowRef } from 'vue'
import { t } from '../../i18n'

const LONGEST_HIGHLIGHT = 20_000
const INLINE_PICTURE = /^data:image\/(png|jpeg|gif|webp);/i
const TAGS =
  'a blockquote br button code div em h3 h4 h5 h6 hr img li ol p pre s span strong table tbody td th thead tr ul'
const ATTRIBUTES = 'align alt class href rel src start tabindex target title type'

const highlighter = shallowRef<typeof import('./highlight')>()
const markdown = new MarkdownIt({ linkify: true, breaks: true })
const { escapeHtml } = markdown.utils
const { rules } = markdown.renderer
// Or else `notes.md` would be a link.
markdown.linkify.set({ fuzzyLink: false })

/** Whatever reads this while rendering is rendered again when the highlighter has arrived. */
function highlighted(code: string, language: string): string {
  if (!language || code.length > LONGEST_HIGHLIGHT) return escapeHtml(code)
  if (!highlighter.value)
    import('./highlight').then(
      (loaded) => {
        highlighter.value = loaded
      },
      () => {},
    )
  return highlighter.value?.highlight(code, language) ?? escapeHtml(code)
}

rules.fence = rules.code_block = (tokens, index) => {
  const { content = '', info = '' } = tokens[index] ?? {}
  const [language = ''] = info.trim().split(/\s/)
  const bar = `<span>${escapeHtml(language)}</span><button type="button" class="text-button">${t('common.copy')}</button>`
  return `<div class="code"><div>${bar}</div><pre tabindex="0"><code>${highlighted(content, language)}</code></pre></div>`
}

// Fetching a picture would tell its host what the model put in its address, so it is a link until it is clicked.
rules.image = (tokens, index) => {
  const source = escapeHtml(String(tokens[index]?.attrGet('src') ?? ''))
  const name = escapeHtml(tokens[index]?.content ?? '')
  if (INLINE_PICTURE.test(source)) return `<img src="${source}" alt="${name}">`
  return `<a href="${source}" title="${source}" target="_blank" rel="noopener noreferrer">${t('content.picture', { name: name || source })}</a>`
}

rules.table_open = () => '<div class="wide" tabindex="0"><table>'
rules.table_close = () => '</table></div>'

markdown.core.ruler.push('fit-the-page', ({ tokens }) => {
  for (const token of tokens) {
    // The page has the first two levels of heading.
    if (token.type.startsWith('heading_')) token.tag = `h${Math.min(Math.max(Number(token.tag[1]) + 1, 3), 6)}`
    // The page's policy forbids inline styles, which is how columns are aligned.
    const style = token.attrGet('style')
    if (style) token.attrs = [['align', String(style).replace('text-align:', '')]]
    for (const link of token.children?.filter(({ type }) => type === 'link_open') ?? []) {
      link.attrSet('target', '_blank')
      link.attrSet('rel', 'noopener noreferrer')
    }
  }
})

/** HTML in the text stays text. What comes out is sanitised all the same. */
export function renderMarkdown(text: string): string {
  return DOMPurify.sanitize(markdown.render(text), {
    ALLOWED_TAGS: TAGS.split(' '),
    ALLOWED_ATTR: ATTRIBUTES.split(' '),
  })
}
