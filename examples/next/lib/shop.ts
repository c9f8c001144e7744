// The application's own data. Nothing here knows of Toolyard.
import { DatabaseSync } from 'node:sqlite'

export const SHOPS = { tea: 'Leaf & Kettle', bikes: 'Spoke House' }
export type Tenant = keyof typeof SHOPS

export interface User {
  readonly id: string
  readonly name: string
  readonly tenant: Tenant
  readonly role: 'customer' | 'supervisor'
}

export const USERS: readonly User[] = [
  { id: 'ann', name: 'Ann', tenant: 'tea', role: 'customer' },
  { id: 'sam', name: 'Sam', tenant: 'tea', role: 'supervisor' },
  { id: 'bob', name: 'Bob', tenant: 'bikes', role: 'customer' },
  { id: 'tess', name: 'Tess', tenant: 'bikes', role: 'supervisor' },
]

export type Order = { id: number; item: string; price: number; status: 'delivered' | 'refunded' }

const db = new DatabaseSync('shop.db')
db.exec(`
  PRAGMA busy_timeout = 5000;
  CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer, item, price, status DEFAULT 'delivered');
  INSERT OR IGNORE INTO orders (id, customer, item, price) VALUES
    (1001, 'ann', 'Cast-iron teapot', 48), (1002, 'ann', 'Sencha, 100 g', 12), (2001, 'bob', 'Leather saddle', 95)`)

export function ordersOf(customer = ''): Order[] {
  return db.prepare('SELECT id, item, price, status FROM orders WHERE customer = ?').all(customer) as Order[]
}

/** Returns nothing if the order is another customer's, or was refunded before. */
export function refundOrder(id: number, customer = ''): Order | undefined {
  const sql = `UPDATE orders SET status = 'refunded' WHERE id = ? AND customer = ? AND status = 'delivered'
    RETURNING id, item, price, status`
  return db.prepare(sql).get(id, customer) as Order | undefined
}
