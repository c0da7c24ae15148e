// Package secret masks credentials in text. A mask names the kind of secret that stood there, so
// that masked text can be kept, shown and linted without the secret.
package secret

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/lazy"
)

// Mask replaces each secret in content. Masked text stays as it is.
func Mask(content string) string {
	words := surveyOf(content)
	if words.longestVaried == 0 && !words.login && !strings.Contains(content, connectionPassword) {
		return content
	}
	cued := cuedFormats(content)
	for i, f := range formats {
		if cued&(1<<i) == 0 || f.plausible != nil && !f.plausible(words, content) {
			continue
		}
		if masked := f.maskIn(content); masked != content {
			content, words, cued = masked, surveyOf(masked), cuedFormats(masked)
		}
	}
	return content
}

func (f format) maskIn(content string) string {
	var out strings.Builder
	copied := 0
	for _, span := range f.pattern().FindAllStringSubmatchIndex(content, -1) {
		start, end := span[2], span[3]
		if found := content[start:end]; !isPlaceholder(found) && f.fits(content[max(0, span[0]-16):start], found) {
			out.WriteString(content[copied:start] + mask(f.name, found))
			copied = end
		}
	}
	return out.String() + content[copied:]
}

// otherToken names what is no credential: a cursor, a coin, or the name of a secret.
var otherToken = lazy.Regexp(`(?i)(page|progress|next|cursor|continuation|sync|base|quote|from|to|sell|buy)[_ -]?token|\b(mint|contract)\b.*token|` +
	`(token|secret|key)[_ -]?(mint|address|contract|id|name|arn|hash)\b`)

// fits holds for what the pattern found after the given text, unless that is plainly something else.
func (f format) fits(before, found string) bool {
	if f.certain {
		// Words may follow the header of a key, but its body has long lines.
		return slices.ContainsFunc(strings.Fields(found), func(word string) bool { return len(word) >= 20 })
	}
	return looksRandom(found) && !strings.HasPrefix(found, "0x") && !otherToken().MatchString(before)
}

// mask ends in enough of a hash to tell two secrets apart, and too little to confirm a guess.
func mask(name, secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("(masked-%s-%x)", strings.ReplaceAll(name, " ", "-"), sum[:2])
}

var placeholder = lazy.Regexp(`(?i)example|sample|dummy|changeme|placeholder|redacted|masked|your[_-]|[_-]here|passw|xxxxx|000000|123456|abcdef|\.\.\.|\*\*\*|[<{]|^\$|` +
	`eyJzdWIiOiIxMjM0NTY3ODkw|550e8400-e29b`) // The JWT and the UUID that every tutorial shows.

// phrase matches words, numbers and short codes with marks between, as in claude-3-5-sonnet-20241022.
var phrase = lazy.Regexp(`^(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d+|[a-z\d]{1,4})(?:[_./-]|$)){4,}$`)

func isPlaceholder(value string) bool {
	const leastBitsForEachByte = 2.8
	// A long key holds any short word sooner or later.
	return placeholder().MatchString(value[:min(len(value), 120)]) || phrase().MatchString(value) || entropy(value) < leastBitsForEachByte
}

// looksRandom tells a generated value from a name such as GITHUB_PERSONAL_ACCESS_TOKEN or getOAuth2AccessToken.
func looksRandom(value string) bool {
	const fewestRuns = 3
	runs := 0
	for i := range len(value) {
		if isDigit(value[i]) && (i == 0 || !isDigit(value[i-1])) {
			runs++
		}
	}
	return hasJumbledCase(value) || runs >= min(fewestRuns, 1+len(value)/16) && strings.ContainsFunc(value, func(r rune) bool { return r >= 'A' && r != '_' })
}

// hasJumbledCase holds where capitals are too many, and too scattered, to be the starts of words.
func hasJumbledCase(value string) bool {
	capitals, rises := 0, 0
	for i := 1; i < len(value); i++ {
		if value[i] >= 'A' && value[i] <= 'Z' {
			capitals++
			if value[i-1] >= 'a' && value[i-1] <= 'z' {
				rises++
			}
		}
	}
	return len(value) >= 20 && capitals*10 >= len(value)*3 && rises*10 >= len(value)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func entropy(value string) float64 {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if share := float64(count) / float64(len(value)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// Masked is a secret that Mask replaced.
type Masked struct {
	// Mask is what stands in its place, and Kind is a name such as "GitHub token".
	Mask, Kind string
	// Certain is false for something that only looks like a secret.
	Certain bool
}

var maskPattern = lazy.Regexp(`\(masked-([A-Za-z-]+)-[0-9a-f]{4}\)`)

// MaskedIn lists the masks in text that has been through Mask.
func MaskedIn(content string) []Masked {
	if !strings.Contains(content, "(masked-") {
		return nil
	}
	var found []Masked
	for _, match := range maskPattern().FindAllStringSubmatch(content, -1) {
		kind := strings.ReplaceAll(match[1], "-", " ")
		if i := slices.IndexFunc(formats, func(f format) bool { return f.name == kind }); i >= 0 {
			found = append(found, Masked{Mask: match[0], Kind: kind, Certain: formats[i].certain})
		}
	}
	return found
}
