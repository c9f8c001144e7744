import type { ReactNode } from 'react'
import { currentUser } from '@/lib/session'
import { SHOPS } from '@/lib/shop'
import './style.css'

export const metadata = { title: 'Support' }

export default async function Layout({ children }: { children: ReactNode }) {
  const user = await currentUser()
  return (
    <html lang="en" data-tenant={user?.tenant}>
      <body>
        <header>
          <strong>{user ? SHOPS[user.tenant] : 'Two shops'}</strong>
          {user && (
            <span>
              {user.name} · <a href="/login">Switch user</a>
            </span>
          )}
        </header>
        <main>{children}</main>
      </body>
    </html>
  )
}
