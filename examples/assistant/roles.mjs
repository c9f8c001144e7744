const NOTES = ['save_note', 'list_notes', 'read_note', 'delete_note']
const BROWSER = ['pick_file', 'get_location', 'ask_feedback']

/** @type {(opening: string, ...examples: string[]) => string} */
const greet = (opening, ...examples) => [`${opening}\n`, ...examples.map((example) => `- ${example}`)].join('\n')

/** Each is made once, and is then the admins' to change. The greetings suggest what the demo model understands. */
export const roles = [
  {
    id: 'assistant',
    name: 'Assistant',
    description: 'Runs tools on the server and in your browser, and asks before it changes a note.',
    greeting: greet(
      'Hello. Try one of these:',
      'What time is it in Tokyo?',
      'Save a note shopping: milk and eggs',
      'Pick a file',
      'Where am I?',
      'Print a poster: summer fair',
    ),
    systemPrompt: 'You are an everyday assistant.',
    tools: ['current_time', 'calculate', ...NOTES, ...BROWSER, 'write_slogan', 'print_poster'],
  },
  {
    id: 'planner',
    name: 'Planner',
    description: 'Works in ReAct rounds: thinks, acts and observes, then sums up.',
    greeting: greet('I take a task one step at a time. Try:', 'What time is it in Paris, then calculate 365 * 24'),
    systemPrompt: 'You solve tasks one step at a time.',
    strategy: 'react',
    tools: ['current_time', 'calculate', ...NOTES],
  },
  {
    id: 'manager',
    name: 'Manager',
    description: 'Hands questions to a sub-agent, whose calls nest inside its own.',
    greeting: greet('I have an analyst for sums and clocks. Try:', 'Ask the analyst: what is 17 * 23?'),
    systemPrompt: 'Give every question about numbers or the time to the analyst, and report the answer.',
    tools: ['ask_analyst'],
  },
  {
    id: 'xiaoyuan',
    name: '小院',
    description: '中文助手：查时间、做计算、记笔记，改动笔记前会先征求你的同意。',
    greeting: greet('你好，我是小院。可以这样问我：', '北京现在几点？', '保存笔记 购物：牛奶和鸡蛋', '我在哪里？'),
    systemPrompt: '你是一位简洁、友好的中文助手，名叫小院。',
    tools: ['current_time', 'calculate', ...NOTES, ...BROWSER],
  },
]
