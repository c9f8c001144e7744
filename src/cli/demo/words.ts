/** Ways of saying one thing, in English and Chinese. The first word stands for the rest. */
const CONCEPTS = `
time clock date today hour 时间 几点 日期 几号 星期
calculate calculator calc compute math arithmetic plus minus 计算 算一下 等于
note memo 笔记 便签 备忘
save remember write store create add jot 保存 记住 记下 记录 写 添加 创建 新建
delete remove forget erase 删除 删掉 忘掉 移除
list all 列出 哪些 所有 全部 列表
read show open view 读 查看 打开 显示
search find lookup 搜索 查找 查询
location locate where 位置 哪里 哪儿 在哪 定位
weather forecast 天气
send 发送
email mail 邮件
pay payment 支付 付款
order 订单
refund 退款
cancel 取消
update change edit modify 修改 更新
file 文件
upload 上传
download 下载
image picture photo 图片 照片
task todo 任务 待办
plan 计划
translate 翻译`
  .trim()
  .split('\n')
  .map((line) => line.split(' '))

const FILLER = new Set(
  `a an the i me my am is are was it its of in on at to for and or with by from as be do does can you your
  what how please that this thi s get one no not 什么 一个 一下`.split(/\s+/),
)

const CONCEPT_OF = new Map(CONCEPTS.flatMap((words) => words.map((word) => [word, words[0] as string] as const)))

export const ARITHMETIC =
  /[-(]*(?:[a-z]+\()?[\d.]+\)*(?:\s*(?:\*\*|[-+*/×÷^%])\s*[-(]*(?:[a-z]+\()?[\d.]+\)*)+|sqrt\([\d.]+\)/

export function isChinese(text: string): boolean {
  return /\p{Script=Han}/u.test(text)
}

/** The words of a text or a name, with synonyms made one. Chinese, which has no spaces, counts in pairs too. */
export function conceptsOf(text: string): Set<string> {
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase()
  const english = (spaced.match(/[a-z]+/g) ?? []).map((word) => word.replace(/(?<=...[^s])s$/, ''))
  const pairs = [...text.matchAll(/(?=(\p{Script=Han}{2}))/gu)].map((match) => match[1] as string)
  const known = [...CONCEPT_OF.keys()].filter((word) => isChinese(word) && text.includes(word))
  return new Set([...english, ...pairs, ...known].filter((word) => !FILLER.has(word)).map(conceptOf))
}

function conceptOf(word: string): string {
  return CONCEPT_OF.get(word) ?? word
}

/** The text after its opening words of command, such as "please delete the note" or "删除笔记". */
export function subjectOf(text: string, toolName: string): string {
  const named = conceptsOf(toolName)
  const commands = CONCEPTS.filter(([concept]) => named.has(concept as string)).flat()
  const english = [
    ...named,
    ...commands,
    'please',
    'can you',
    'a',
    'the',
    'my',
    'me',
    'new',
    'called',
    'named',
    'that',
    'for',
  ]
  const chinese = [...commands.filter(isChinese), '请', '帮我', '把', '我的', '一条', '一个', '一下']
  const opening = `^(?:(?:${english.join('|')})s?\\b\\s*|(?:${chinese.join('|')})\\s*)+`
  return text.replace(new RegExp(opening, 'iu'), '').replace(/^[\s:：,，]+|[\s?？。.!！]+$/g, '')
}
