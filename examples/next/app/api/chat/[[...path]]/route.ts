import { after } from 'next/server'
import { chatResponse } from 'toolyard/ui'
import { agent, callerOf } from '@/lib/agent'
import { currentUser } from '@/lib/session'

async function chat(request: Request): Promise<Response> {
  const user = await currentUser()
  if (user?.role !== 'customer') return new Response('Sign in as a customer.', { status: 401 })
  return chatResponse(agent, request, callerOf(user), { waitUntil: after })
}

export { chat as GET, chat as POST }
