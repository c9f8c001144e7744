/**
 * An immutable map of items by their `id`, which remembers the order in which they were added. A change copies one
 * path of a hash trie, so an event costs the same among ten thousand sub-agents as among ten.
 */
export interface IdMap<Item> {
  readonly size: number
  /** How many items were ever added. */
  readonly added: number
  readonly root: Node<Item>
}

interface Entry<Item> {
  readonly item: Item
  readonly order: number
}

type Node<Item> = { readonly entries: readonly Entry<Item>[] } | { readonly branches: readonly Node<Item>[] }

interface Identified {
  readonly id: string
}

const WIDTH = 16
const LEAF_SIZE = 32

export const EMPTY_MAP: IdMap<never> = { size: 0, added: 0, root: { entries: [] } }

export function getItem<Item extends Identified>({ root }: IdMap<Item>, id: string): Item | undefined {
  let node = root
  for (let depth = 0; 'branches' in node; depth++) node = node.branches[branchOf(id, depth)] as Node<Item>
  for (const { item } of node.entries) if (item.id === id) return item
  return undefined
}

/** Adds the item at the end, or replaces the item that has its id. */
export function withItem<Item extends Identified>(map: IdMap<Item>, item: Item): IdMap<Item> {
  let { size, added } = map
  const root = changeLeaf(map.root, item.id, 0, (entries) => {
    const index = entries.findIndex((entry) => entry.item.id === item.id)
    const old = entries[index]
    if (old) return entries.with(index, { item, order: old.order })
    size++
    return [...entries, { item, order: added++ }]
  })
  return { size, added, root }
}

export function withoutItem<Item extends Identified>(map: IdMap<Item>, id: string): IdMap<Item> {
  if (!getItem(map, id)) return map
  if (map.size === 1) return EMPTY_MAP
  const root = changeLeaf(map.root, id, 0, (entries) => entries.filter(({ item }) => item.id !== id))
  return { size: map.size - 1, added: map.added, root }
}

/** In the order in which they were added. */
export function itemsOf<Item>({ root }: IdMap<Item>): Item[] {
  const entries = 'entries' in root ? root.entries : entriesOf(root).toSorted((a, b) => a.order - b.order)
  return entries.map(({ item }) => item)
}

function entriesOf<Item>(node: Node<Item>): readonly Entry<Item>[] {
  return 'entries' in node ? node.entries : node.branches.flatMap(entriesOf)
}

function changeLeaf<Item extends Identified>(
  node: Node<Item>,
  id: string,
  depth: number,
  change: (entries: readonly Entry<Item>[]) => readonly Entry<Item>[],
): Node<Item> {
  if ('branches' in node) {
    const index = branchOf(id, depth)
    const changed = changeLeaf(node.branches[index] as Node<Item>, id, depth + 1, change)
    return { branches: node.branches.with(index, changed) }
  }
  const entries = change(node.entries)
  if (entries.length <= LEAF_SIZE) return { entries }
  const branch = (index: number): Node<Item> => ({
    entries: entries.filter(({ item }) => branchOf(item.id, depth) === index),
  })
  return { branches: Array.from({ length: WIDTH }, (_, index) => branch(index)) }
}

/** Each level of the trie reads four more bits of the id's FNV-1a hash. */
function branchOf(id: string, depth: number): number {
  let hash = 0x811c9dc5
  for (let index = 0; index < id.length; index++) hash = Math.imul(hash ^ id.charCodeAt(index), 0x01000193)
  return (hash >>> (28 - depth * 4)) % WIDTH
}
