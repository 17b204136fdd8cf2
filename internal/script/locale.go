package script

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// localeFunction returns the host function behind a call of lib/global-locale.js, or nil.
func (h *host) localeFunction(name string) any {
	switch name {
	case "collate":
		return h.collate
	case "withoutPunctuation":
		return withoutPunctuation
	case "zoneOffset":
		return h.zoneOffset
	}
	return nil
}

// A collation is the locale and the sensitivity of a localeCompare.
type collation struct{ locale, sensitivity string }

var sensitivities = map[string][]collate.Option{
	"base":    {collate.Loose},
	"accent":  {collate.IgnoreCase},
	"variant": nil,
}

// collate compares two texts. A sort does that often, so it keeps each collator.
func (h *host) collate(a, b, locale, sensitivity string) int {
	wanted := collation{locale, sensitivity}
	if h.collators[wanted] == nil {
		options, known := sensitivities[sensitivity]
		if !known {
			h.vm.check(fmt.Errorf("lump does not implement the sensitivity %q of localeCompare", sensitivity))
		}
		h.collators[wanted] = collate.New(language.Make(locale), options...)
	}
	return h.collators[wanted].CompareString(a, b)
}

func withoutPunctuation(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) }), "")
}

// zoneOffset returns how many seconds a time zone is ahead of UTC at a moment.
func (h *host) zoneOffset(zone string, millis int64) int {
	// Go takes these two names, and JavaScript does not.
	if zone == "" || zone == "Local" {
		h.vm.check(fmt.Errorf("unknown time zone %q", zone))
	}
	location, err := time.LoadLocation(zone)
	h.vm.check(err)
	_, offset := time.UnixMilli(millis).In(location).Zone()
	return offset
}
