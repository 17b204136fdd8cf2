// The methods that depend on a locale. With none given, it is American English.
(function (host) {
  // Puts its length before each number, so that the order of texts is that of the numbers.
  // The collator's own option for this misplaces numbers with a zero in front.
  const withLengths = (text) => String(text).replace(/0*(\d+)/g, (_, digits) => String(digits.length).padStart(3, '0') + digits)

  function compare(text, other, locales, options = {}) {
    const { numeric = false, sensitivity = 'variant', ...rest } = options
    const [unknown] = Object.keys(rest)
    if (unknown) throw new Error(`lump does not implement the option "${unknown}" of localeCompare`)
    const keyOf = numeric ? withLengths : String
    return host.collate(keyOf(text), keyOf(other), (Array.isArray(locales) ? locales[0] : locales) ?? 'en', sensitivity)
  }

  const inEnglish = (format) => (value, locale, options) => {
    if (!['en', 'en-US'].includes(locale ?? 'en') || options !== undefined) {
      throw new Error('lump formats numbers and dates only for "en-US", and with no options; use toFixed or toISOString')
    }
    return format(value)
  }

  function number(value) {
    if (!Number.isFinite(Number(value))) return String(value).replace('Infinity', '∞')
    if (Math.abs(value) >= 1e21) throw new RangeError('lump cannot format a number of this size')
    // Rounding goes by the digits that the number prints as, which toFixed does not.
    const size = Math.abs(value)
    const rounded = size >= 1e-6 && size < 1e12 ? Math.round(Number(`${size}e3`)) / 1000 : Number(size.toFixed(3))
    const [whole, fraction] = String(rounded).split('.')
    return (value < 0 || Object.is(Number(value), -0) ? '-' : '') + whole.replace(/\B(?=(\d{3})+$)/g, ',') + (fraction ? `.${fraction}` : '')
  }

  const twoDigits = (count) => String(count).padStart(2, '0')
  const day = (date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`
  const time = (date) => `${date.getHours() % 12 || 12}:${twoDigits(date.getMinutes())}:${twoDigits(date.getSeconds())} ${date.getHours() < 12 ? 'AM' : 'PM'}`
  const ofDate = (...parts) => inEnglish((date) => (Number.isNaN(date.getTime()) ? 'Invalid Date' : parts.map((part) => part(date)).join(', ')))

  return { compare, formatNumber: inEnglish(number), formatDate: ofDate(day), formatTime: ofDate(time), formatDateAndTime: ofDate(day, time) }
})
