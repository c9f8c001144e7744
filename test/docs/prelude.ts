// What a sample may use without declaring it: the reader's own values and functions. Nothing that Toolyard exports
// belongs here, since a sample must import that, and nothing is `any`, which would let a wrong sample pass.
import type { AbstractChat, ChatInit, UIMessage } from 'ai'
import type { Hono } from 'hono'
import type { Logger } from 'pino'
import type { Agent, Model, PendingCall, Tool } from 'toolyard'

declare global {
  const model: Model
  const tools: Record<string, Tool>
  const agent: Agent
  const pending: PendingCall

  const writer: Agent
  const translator: Agent
  const billing: Agent
  const repairs: Agent

  const balance: Tool
  const book: Tool
  const pay: Tool
  const search: Tool
  const signIn: Tool
  const signOut: Tool

  const apiKey: string
  const authorization: string
  const id: string
  const key: string
  const secret: string
  const server: string

  const app: Hono
  const chat: AbstractChat<UIMessage>
  const log: Logger
  const file: Blob

  const images: {
    start(scene: string, ratio: string, key: string): Promise<string>
    get(jobId: string): Promise<{ url?: string; error?: string; percent: number }>
    stop(jobId: string): Promise<void>
  }

  function accountOf(
    headers: Headers,
  ): Promise<{ id: string; email: string; tenant: string; scopes: string[] } | undefined>
  function after(work: Promise<unknown>): void
  function draw(topic: string, options: { pipeId: string; ratio: string; num: number }): Promise<string>
  function fetchRates(input: { currency: string }): Promise<Record<string, number>>
  function findOrder(id: string, signal?: AbortSignal): Promise<{ id: string; total: number } | undefined>
  function forecast(city: string): Promise<string>
  function keyOf(tenant: unknown): Promise<string>
  function outputOf(job: string): Promise<string | undefined>
  function plot(id: string): Promise<Uint8Array>
  function read(page: string): Promise<string>
  function refundOrder(id: string): Promise<string>
  function resize(input: unknown): Promise<string>
  function searchWeb(query: string): Promise<string[]>
  function submit(scene: string): Promise<string>
  function upload(input: unknown): Promise<string>
  function useChat(options: ChatInit<UIMessage>): AbstractChat<UIMessage>
}
