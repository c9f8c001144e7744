import type { Page, PageQuery } from './journal.js'

/** Whose data it is: the owner's, or the thread's where there is no owner. */
export type DataScope = { readonly owner: string } | { readonly threadId: string }

export function dataScope({ owner, threadId }: { readonly owner?: string; readonly threadId: string }): DataScope {
  return owner === undefined ? { threadId } : { owner }
}

export interface ArtifactInfo {
  /** A label, and never a path. */
  readonly name: string
  /** Counts from 1. */
  readonly version: number
  readonly mediaType: string
  /** In bytes. */
  readonly size: number
  readonly createdAt: number
}

export interface Artifact extends ArtifactInfo {
  readonly data: Uint8Array
}

/** The named, versioned files of one scope. */
export interface Artifacts {
  /** Adds a version, unless the latest is the very same. So a call that is repeated after a crash adds nothing. */
  save(name: string, data: string | Uint8Array, options?: { readonly mediaType?: string }): Promise<ArtifactInfo>
  /** The latest version, or the one asked for. */
  load(name: string, options?: { readonly version?: number }): Promise<Artifact | undefined>
  /** The latest version of each, newest first. */
  list(query?: PageQuery): Promise<Page<ArtifactInfo>>
  /** Removes every version. */
  delete(name: string): Promise<void>
}

/** How a store keeps artifacts. What it is given has been checked. */
export interface ArtifactRepository {
  save(scope: DataScope, artifact: Pick<Artifact, 'name' | 'mediaType' | 'data'>): Promise<ArtifactInfo>
  load(scope: DataScope, name: string, version?: number): Promise<Artifact | undefined>
  list(scope: DataScope, query: PageQuery): Promise<Page<ArtifactInfo>>
  delete(scope: DataScope, name: string): Promise<void>
}
