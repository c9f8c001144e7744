export const DEFAULT_STORE = './toolyard.db'
export const DEFAULT_HOST = '127.0.0.1'
export const DEFAULT_PORT = 8787
/** How long running tools get to finish when a command leaves. The journal is safe either way. */
export const DRAIN_MS = 2000
