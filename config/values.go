package config

import (
	"os"
	"os/user"
	"regexp"
	"strings"
	"time"
)

// A number is written with or without quotes, and with or without a fraction.
type number string

func (n *number) UnmarshalText(text []byte) error {
	*n = number(text)
	return nil
}

// A span is a duration as it is written: Go's form, days, or units in words.
type span string

// ParseDuration reads a positive duration as the files take it: "1h30m", "7d" or "2 hours".
func ParseDuration(text string) (total time.Duration, ok bool) {
	term := regexp.MustCompile(`^(\d*\.?\d+)\s*(?:(ms)|(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?)\s*`)
	for rest := tidy(text); rest != ""; {
		found := term.FindStringSubmatch(rest)
		if found == nil {
			return 0, false
		}
		unit, times := strings.Join(found[2:], ""), 1
		if unit == "d" {
			unit, times = "h", 24
		}
		part, err := time.ParseDuration(found[1] + unit)
		for range times {
			total += part
			if err != nil || total < 0 { // It has overflowed.
				return 0, false
			}
		}
		rest = rest[len(found[0]):]
	}
	return total, total > 0
}

// duration reads a key's text, which must be positive. A key that is absent gives fallback.
func (d *document) duration(text span, fallback time.Duration, key ...string) time.Duration {
	if !d.has(key...) {
		return fallback
	}
	parsed, ok := ParseDuration(string(text))
	if !ok {
		d.failf(d.line(key...), `%s is %.60q: use a positive duration such as "30m", "8h" or "7d"`, key[len(key)-1], text)
	}
	return parsed
}

// expand replaces a leading ~ as a shell would.
func expand(word string) string {
	if word != "~" && !strings.HasPrefix(word, "~/") {
		return word
	}
	if home, err := os.UserHomeDir(); err == nil {
		return home + word[1:]
	}
	if me, err := user.Current(); err == nil { // The supervisor has no environment.
		return me.HomeDir + word[1:]
	}
	return word
}

func expandAll(words []string) (expanded []string) {
	for _, word := range words {
		expanded = append(expanded, expand(word))
	}
	return expanded
}
