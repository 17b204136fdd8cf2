// The engine has these methods too, but passes over their locale and options.
(function (host) {
  const replace = (owner, method, name) => {
    owner[method] = function (...args) {
      return host.loadGlobal('locale')[name](this, ...args)
    }
  }
  replace(String.prototype, 'localeCompare', 'compare')
  replace(Number.prototype, 'toLocaleString', 'formatNumber')
  replace(String.prototype, 'toLocaleLowerCase', 'lowerCase')
  replace(String.prototype, 'toLocaleUpperCase', 'upperCase')
  replace(BigInt.prototype, 'toLocaleString', 'formatBigInt')
  replace(Array.prototype, 'toLocaleString', 'formatList')
  replace(Date.prototype, 'toLocaleString', 'formatDateAndTime')
  replace(Date.prototype, 'toLocaleDateString', 'formatDate')
  replace(Date.prototype, 'toLocaleTimeString', 'formatTime')
})
