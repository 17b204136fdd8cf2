import * as self from 'buffer'

export const Buffer = globalThis.Buffer

export { self as default }
