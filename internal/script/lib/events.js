// As much of Node's EventEmitter as a child and its output need.
export class Emitter {
  #listeners = []

  on(event, listener) {
    this.#listeners.push({ event, listener })
    return this
  }

  once(event, listener) {
    this.#listeners.push({ event, listener, once: true })
    return this
  }

  off(event, listener) {
    this.#listeners = this.#listeners.filter((entry) => entry.event !== event || entry.listener !== listener)
    return this
  }

  removeListener(event, listener) {
    return this.off(event, listener)
  }

  emit(event, ...args) {
    const due = this.#listeners.filter((entry) => entry.event === event)
    if (event === 'error' && due.length === 0) throw args[0]
    this.#listeners = this.#listeners.filter((entry) => !entry.once || entry.event !== event)
    for (const { listener } of due) listener.apply(this, args)
    return due.length > 0
  }
}
