import type { Definition } from '../core/definition.js'

interface Resource {
  close?(): Promise<void>
}

const users = new WeakMap<Resource, number>()

/** The models and toolsets that one agent has used, its children's too. Each closes with the last agent that used it. */
export class Resources {
  readonly #held = new Set<Resource>()

  hold({ models, toolsets }: Pick<Definition, 'models' | 'toolsets'>): void {
    // A model object that a function returns is the application's to close.
    if (!('choose' in models)) for (const model of models) this.#hold(model)
    for (const toolset of toolsets) this.#hold(toolset.root ?? toolset)
  }

  /** `own` is closed even if it was never used here, unless another agent is using it. */
  async release(own: Definition): Promise<void> {
    this.hold(own)
    const closing = [...this.#held].map((resource) => {
      const others = (users.get(resource) ?? 1) - 1
      users.set(resource, others)
      return others === 0 ? resource.close?.() : undefined
    })
    this.#held.clear()
    await Promise.allSettled(closing)
  }

  #hold(resource: Resource): void {
    if (!resource.close || this.#held.has(resource)) return
    this.#held.add(resource)
    users.set(resource, (users.get(resource) ?? 0) + 1)
  }
}
