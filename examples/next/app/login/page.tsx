import { redirect } from 'next/navigation'
import { homeOf, signIn } from '@/lib/session'
import { SHOPS, USERS } from '@/lib/shop'

/** The demo's accounts have no passwords. */
async function choose(form: FormData) {
  'use server'
  const user = USERS.find(({ id }) => id === form.get('user')) ?? redirect('/login')
  await signIn(user)
  redirect(homeOf(user))
}

export default function Login() {
  return (
    <>
      <h1>Sign in</h1>
      <form action={choose} className="accounts">
        {USERS.map(({ id, name, role, tenant }) => (
          <button key={id} type="submit" name="user" value={id} className="card" data-tenant={tenant}>
            <strong>{name}</strong> {role} at {SHOPS[tenant]}
          </button>
        ))}
      </form>
    </>
  )
}
