// The methods that depend on a locale. With none given, it is American English.
(function (host) {
  // Puts its length before each number, so that the order of texts is that of the numbers.
  // The collator's own option for this misplaces numbers with a zero in front.
  const withLengths = (text) => String(text).replace(/0*(\d+)/g, (_, digits) => String(digits.length).padStart(3, '0') + digits)

  const localeOf = (locales) => {
    const [first = 'default'] = [locales].flat()
    return first === 'default' ? 'en' : String(first)
  }
  const isAmerican = (locales) => /^en(-US)?$/i.test(localeOf(locales))

  // Refuses what is left of a method's options once those that it follows are taken.
  function refuse(rest, subject) {
    const given = Object.keys(rest).find((name) => name !== 'localeMatcher' && rest[name] !== undefined)
    if (given) throw new Error(`lump does not implement this value of the option "${given}" for ${subject}`)
  }

  const withoutAccents = (text) => text.normalize('NFD').replace(/[\u0300-\u036f]/g, '')

  function compare(text, other, locales, options = {}) {
    const { numeric, ignorePunctuation, caseFirst, sensitivity = 'variant', usage = 'sort', ...rest } = options
    refuse(usage === 'sort' ? rest : { usage }, 'localeCompare')
    if (/-u-/i.test(localeOf(locales))) throw new Error(`lump does not implement the extension in "${localeOf(locales)}"; use the options of localeCompare`)
    let keys = [String(text), String(other)]
    if (numeric) keys = keys.map(withLengths)
    if (ignorePunctuation) keys = keys.map((key) => host.withoutPunctuation(key))
    const order = ([a, b], strength) => host.collate(a, b, localeOf(locales), strength)
    const orderOfCase = (pair) => (caseFirst === 'upper' ? order([pair[1], pair[0]], 'variant') : order(pair, 'variant'))

    if (sensitivity === 'case') return order(keys, 'base') || orderOfCase(keys.map(withoutAccents))
    if (sensitivity === 'variant' && caseFirst === 'upper') return order(keys, 'accent') || orderOfCase(keys)
    return order(keys, sensitivity)
  }

  // Returns a method that changes the case, in any language but those with rules of their own for that.
  const caseMethod = (method) => (text, locales) => {
    if (/^(az|el|lt|tr)\b/i.test(localeOf(locales))) throw new Error(`lump cannot change the case for "${localeOf(locales)}"; use ${method}`)
    return String(text)[method]()
  }

  const formatList = (list, ...args) => Array.from(list, (item) => item?.toLocaleString(...args) ?? '').join(',')

  const withCommas = (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ',')

  function checkNumberFormat(locales, options = {}) {
    if (!isAmerican(locales)) throw new Error('lump formats numbers only for "en-US"; use toFixed')
    refuse(options, 'numbers')
  }

  function formatBigInt(value, locales, options) {
    checkNumberFormat(locales, options)
    return withCommas(String(value))
  }

  function formatNumber(value, locales, options) {
    checkNumberFormat(locales, options)
    if (!Number.isFinite(Number(value))) return String(value).replace('Infinity', '∞')
    if (Math.abs(value) >= 1e21) throw new RangeError('lump cannot format a number of this size')
    // Rounding goes by the digits that the number prints as, which toFixed does not.
    const size = Math.abs(value)
    const rounded = size >= 1e-6 && size < 1e12 ? Math.round(Number(`${size}e3`)) / 1000 : Number(size.toFixed(3))
    const [whole, fraction] = String(rounded).split('.')
    return (value < 0 || Object.is(Number(value), -0) ? '-' : '') + withCommas(whole) + (fraction ? `.${fraction}` : '')
  }

  const padded = (count, style) => String(count).padStart(style === '2-digit' ? 2 : 1, '0')
  const isDigits = (style) => style === 'numeric' || style === '2-digit'
  // These write a time of day as 09:05:00.
  const plainClockLocales = /^(en-(GB|IE)|de(-DE|-AT|-CH)?|fr(-FR)?|it(-IT)?|nl(-NL)?|pl(-PL)?|pt(-BR|-PT)?|ru(-RU)?|sv(-SE)?|zh(-CN)?)$/i

  // In these two, the UTC fields of clock are what a clock in the wanted zone shows.
  function day(clock, { year, month, day }) {
    if (year !== 'numeric' || !isDigits(month) || !isDigits(day)) throw new Error('lump formats a date only as its month, day and whole year, in digits')
    return `${padded(clock.getUTCMonth() + 1, month)}/${padded(clock.getUTCDate(), day)}/${clock.getUTCFullYear()}`
  }

  function time(clock, { hour, minute, second }, hour12) {
    if (!isDigits(hour) || !isDigits(minute)) throw new Error('lump formats a time only with its hour and minute')
    const hours = clock.getUTCHours()
    const rest = [clock.getUTCMinutes(), ...(second ? [clock.getUTCSeconds()] : [])].map((count) => padded(count, '2-digit')).join(':')
    return hour12 ? `${padded(hours % 12 || 12, hour)}:${rest} ${hours < 12 ? 'AM' : 'PM'}` : `${padded(hours, '2-digit')}:${rest}`
  }

  const wholeDay = { year: 'numeric', month: 'numeric', day: 'numeric' }
  const wholeTime = { hour: 'numeric', minute: 'numeric', second: 'numeric' }
  const hasAny = (fields, group) => Object.keys(group).some((name) => fields[name] !== undefined)

  // Returns a method that shows the fields of defaults, unless its options choose among those.
  const dateMethod = (defaults) => (date, locales, options = {}) => {
    if (Number.isNaN(date.getTime())) return 'Invalid Date'
    const { timeZone, hour12 = isAmerican(locales), ...chosen } = options
    refuse(Object.fromEntries(Object.entries(chosen).filter(([name]) => !(name in wholeDay || name in wholeTime))), 'dates')
    const fields = hasAny(chosen, defaults) ? chosen : { ...chosen, ...defaults }
    const isPlainClock = plainClockLocales.test(localeOf(locales)) && !hasAny(fields, wholeDay) && !hour12 && (!chosen.hour || chosen.hour === '2-digit')
    if (!isAmerican(locales) && !isPlainClock) throw new Error(`lump cannot format this for "${localeOf(locales)}"; use "en-US" or toISOString`)

    const offset = timeZone === undefined ? -date.getTimezoneOffset() * 60 : host.zoneOffset(timeZone, date.getTime())
    const clock = new Date(date.getTime() + offset * 1000)
    return [hasAny(fields, wholeDay) && day(clock, fields), hasAny(fields, wholeTime) && time(clock, fields, hour12)].filter(Boolean).join(', ')
  }

  return {
    compare,
    lowerCase: caseMethod('toLowerCase'),
    upperCase: caseMethod('toUpperCase'),
    formatList,
    formatBigInt,
    formatNumber,
    formatDate: dateMethod(wholeDay),
    formatTime: dateMethod(wholeTime),
    formatDateAndTime: dateMethod({ ...wholeDay, ...wholeTime }),
  }
})
