// The sandbox's entry when this package runs unbuilt, since Node 20 cannot load TypeScript.
import { createJiti } from 'jiti'

await createJiti(import.meta.url).import('./worker.ts')
