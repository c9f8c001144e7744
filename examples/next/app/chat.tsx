'use client'

import { Chat, useChat } from '@ai-sdk/react'
import { isToolUIPart, type UIMessage } from 'ai'
import { type SubmitEvent, useEffect, useState } from 'react'
import { followChat, stopChat } from 'toolyard/client'

export function SupportChat({ id, history }: { id: string; history: UIMessage[] }) {
  const [chat] = useState(() => new Chat({ id, messages: history }))
  const { messages, sendMessage, status, error } = useChat({ chat })
  const [draft, setDraft] = useState<{ text: string; messageId?: string }>({ text: '' })
  const isBusy = status === 'submitted' || status === 'streaming'

  // The answer goes on by itself once a supervisor has decided.
  useEffect(() => followChat(chat), [chat])

  function send(event: SubmitEvent) {
    event.preventDefault()
    // With a `messageId`, it replaces that message and all that followed.
    void sendMessage(draft)
    setDraft({ text: '' })
  }

  function edit({ id, parts }: UIMessage) {
    setDraft({ text: parts.map((part) => (part.type === 'text' ? part.text : '')).join(''), messageId: id })
  }

  return (
    <>
      <h1>How can we help?</h1>
      <div className="messages" role="log">
        <div>
          {messages.length === 0 && <p className="note">Try “Where are my orders?”, and then “Refund” and a number.</p>}
          {messages.map((message) => (
            <article key={message.id} className={message.role}>
              {message.parts.map((part, index) => (
                <Part key={index} part={part} />
              ))}
              {message.role === 'user' && (
                <button type="button" className="link" onClick={() => edit(message)}>
                  Edit
                </button>
              )}
            </article>
          ))}
        </div>
      </div>
      {error && <p role="alert">{error.message}</p>}
      <form onSubmit={send}>
        <input
          aria-label="Message"
          placeholder="Write a message"
          required
          value={draft.text}
          onChange={({ target }) => setDraft({ ...draft, text: target.value })}
        />
        {isBusy && (
          <button type="button" className="quiet" onClick={() => stopChat(chat)}>
            Stop
          </button>
        )}
        <button type="submit" disabled={isBusy}>
          {draft.messageId ? 'Save' : 'Send'}
        </button>
      </form>
    </>
  )
}

function Part({ part }: { part: UIMessage['parts'][number] }) {
  if (part.type === 'text') return <p className="bubble">{part.text}</p>
  if (!isToolUIPart(part) || part.type !== 'tool-refund') return null
  if (part.state === 'output-available') return <p className="note">Refund approved</p>
  return <p className="note">{part.state.startsWith('output-') ? 'No refund was made' : 'Waiting for a supervisor…'}</p>
}
