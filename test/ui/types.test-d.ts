// The real clients fit the structural types, which name neither package.
import type { HttpAgent } from '@ag-ui/client'
import type * as ai6 from 'ai'
import type * as ai7 from 'ai-7'
import { expectTypeOf } from 'vitest'
import type { AgUiChat, UIChat } from '../../src/client/index.js'
import { createAgent } from '../../src/index.js'
import { chatMessages } from '../../src/ui/index.js'

expectTypeOf<ai6.AbstractChat<ai6.UIMessage>>().toExtend<UIChat>()
expectTypeOf<ai7.AbstractChat<ai7.UIMessage>>().toExtend<UIChat>()
expectTypeOf<HttpAgent>().toExtend<AgUiChat>()

const agent = createAgent({ model: 'openai:gpt', tools: { one: { inputSchema: {}, execute: () => 1 } } })
expectTypeOf(chatMessages<ai7.UIMessage>(agent, 'chat', { owner: 'ann' })).resolves.toEqualTypeOf<ai7.UIMessage[]>()
