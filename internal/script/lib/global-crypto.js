(function (host) {
  const { bytesOfView } = host.loadGlobal('buffer')

  function getRandomValues(array) {
    if (!/^(Big)?(Int|Uint)/.test(array?.[Symbol.toStringTag])) throw new DOMException('getRandomValues takes an array of integers', 'TypeMismatchError')
    if (array.byteLength > 65536) throw new DOMException('getRandomValues fills at most 65536 bytes', 'QuotaExceededError')
    host.fillRandomly(bytesOfView(array))
    return array
  }

  async function digest(algorithm, data) {
    const name = String(algorithm?.name ?? algorithm)
    if (!/^SHA-(1|256|384|512)$/i.test(name)) throw new DOMException('Unrecognized algorithm name', 'NotSupportedError')
    return host.digest(name, bytesOfView(data))
  }

  return { crypto: { getRandomValues, randomUUID: () => host.randomUUID(), subtle: { digest } } }
})
