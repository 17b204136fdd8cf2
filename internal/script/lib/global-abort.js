(function () {
  // The numbers that the standard gives the names that lump uses.
  const codes = { InvalidCharacterError: 5, NotSupportedError: 9, TypeMismatchError: 17, AbortError: 20, QuotaExceededError: 22, TimeoutError: 23, DataCloneError: 25 }

  class DOMException extends Error {
    constructor(message = '', name = 'Error') {
      super(message)
      this.name = name
    }

    get code() {
      return codes[this.name] ?? 0
    }
  }

  const trigger = Symbol()

  class AbortSignal {
    aborted = false
    reason = undefined
    onabort = null
    #listeners = new Set()

    static abort(reason) {
      const signal = new AbortSignal()
      signal[trigger](reason)
      return signal
    }

    static timeout(millis) {
      const signal = new AbortSignal()
      setTimeout(() => signal[trigger](new DOMException('The operation was aborted due to timeout', 'TimeoutError')), millis)
      return signal
    }

    static any(sources) {
      const signal = new AbortSignal()
      for (const source of sources) {
        const follow = () => signal[trigger](source.reason)
        if (source.aborted) follow()
        source.addEventListener('abort', follow)
      }
      return signal
    }

    addEventListener(type, listener) {
      if (type === 'abort') this.#listeners.add(listener)
    }

    removeEventListener(type, listener) {
      if (type === 'abort') this.#listeners.delete(listener)
    }

    throwIfAborted() {
      if (this.aborted) throw this.reason
    }

    [trigger](reason = new DOMException('This operation was aborted', 'AbortError')) {
      if (this.aborted) return
      this.aborted = true
      this.reason = reason
      for (const listener of [this.onabort, ...this.#listeners]) listener?.call(this, { type: 'abort', target: this })
    }
  }

  class AbortController {
    signal = new AbortSignal()

    abort(reason) {
      this.signal[trigger](reason)
    }
  }

  return { AbortController, AbortSignal, DOMException }
})
