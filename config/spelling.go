package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

func tidy(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// fold makes Read-Only, readOnly and read_only one word.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.Is(unicode.Dash, r) || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// choose reads a key's text as one of a few words. A key that is absent gives "".
func choose[T ~string](d *document, text string, choices []T, key ...string) T {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
		if fold(text) == fold(string(choice)) {
			return choice
		}
	}
	if d.has(key...) {
		d.failf(d.line(key...), "%s is %.60q: %suse %s", key[len(key)-1], text, didYouMean(text, words), list(words, "or"))
	}
	return ""
}

// didYouMean begins the advice on a mistyped word. It is empty if there is nothing to suggest.
func didYouMean(typed string, words []string) string {
	if nearest := Nearest(typed, words); nearest != "" {
		return fmt.Sprintf("did you mean %q? If not, ", nearest)
	}
	return ""
}

// Nearest returns the word that typed is most likely a slip for, or "" if it is like none of them.
// Case, spaces, dashes and underscores make no difference, as in a settings file.
func Nearest(typed string, words []string) string {
	const longest = 64
	best, least, a := "", longest, fold(typed)
	if a == "" || len(a) > longest {
		return ""
	}
	for _, word := range words {
		b := fold(word)
		cost := edits([]rune(a), []rune(b))
		related := min(len(a), len(b)) >= 3 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		if cost < least && (related || cost <= max(1, len(b)/3)) {
			best, least = word, cost
		}
	}
	return best
}

// edits counts the slips of typing between two words. Swapped neighbours are one.
func edits(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1])
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}

// list writes "a, b and c".
func list(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		words = append(slices.Clone(words[:last-1]), words[last-1]+" "+conjunction+" "+words[last])
	}
	return strings.Join(words, ", ")
}
