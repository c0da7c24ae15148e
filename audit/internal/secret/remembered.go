package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// given is one spelling of a credential that this process was given.
type given struct {
	text, mask string
	// outputOnly values may occur in any text. They are masked only in output, and as whole words.
	outputOnly bool
	// encoded is for the middle of a run of base64, whose ends also hold bits of its neighbours.
	encoded bool
}

// The credentials belong to the process, as its flags and variables do, so that no output can miss them.
var (
	remembering sync.Mutex
	remembered  atomic.Pointer[[]given]
)

// Remember masks from now on the credentials in a variable, header or argument that a server is
// given: its value, if the name is a credential's, and any login, query or setting inside it.
func Remember(name, value string) {
	for _, s := range findNamed(value, wordStatsOf(value), printed) {
		rememberForServer(value[s.start:s.end])
	}
	if strengthOf(name) != noName {
		rememberForServer(value)
	}
}

// RememberIfRandom is for a value whose name does not say what it is. It may be an id, so it is masked only in output.
func RememberIfRandom(value string) {
	if (setting{name: weakName, value: value, quoted: true}).isPassword() ||
		looksRandom(value) && len(value) >= shortestSecret && !isPlaceholder(value) && !isOther(value) {
		remember(value, quietMask, true)
	}
}

// RememberOwn is for a credential of the operator's, which no server is given. A short one is masked only in
// output, which is bounded: a listing could hold a million guesses, and its mask would show the right one.
func RememberOwn(value string) {
	const unguessable = 16
	remember(value, quietMask, len(value) < unguessable)
}

func rememberForServer(value string) {
	value = strings.TrimSpace(value)
	value = value[len(scheme().FindString(value)):]
	parts := []string{value, loginIn(value)}
	if unescaped, err := url.PathUnescape(value); err == nil {
		parts = append(parts, unescaped)
	}
	// The lines of a key, and the cookies of a header, may be printed one by one.
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == ';' }) {
		if _, cookie, found := strings.Cut(strings.TrimRight(part, "="), "="); found {
			part = cookie
		}
		if part = strings.TrimSpace(part); len(part) >= shortestSecret && looksRandom(part) {
			parts = append(parts, part)
		}
	}
	for _, part := range parts {
		switch s := (setting{name: strongName, value: part, quoted: true}); {
		case s.isPassword():
			remember(part, credentialMask, false)
		case s.mayBeSecret():
			const longestWord = 15
			isWord := len(part) <= longestWord && !hasSign(part) && (!hasDigit(part) || classesOf(part) == 1) || isFiller(part) && !hasSign(part)
			remember(part, quietMask, isWord || len(part) < shortestPassword)
		case len(part) >= shortestPassword && !location().MatchString(part) && (!isFiller(part) || strings.Contains(part, " ")):
			// It reads like a template or a sentence, but it is the value that the server got.
			remember(part, quietMask, true)
		}
	}
}

func remember(value, mask string, outputOnly bool) {
	const shortest = 4
	const masks = credentialMask + quietMask
	if len(value) < shortest || strings.Contains(masks, value) { // A part of a mask must not be masked again.
		return
	}
	inner := func(literal string) string { return literal[1 : len(literal)-1] }
	var added []given
	for _, spelling := range []string{
		value, inner(string(jsontree.String(value))), inner(strconv.QuoteToASCII(value)), url.QueryEscape(value), url.PathEscape(value),
		strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value), base64.StdEncoding.EncodeToString([]byte(value)),
	} {
		added = append(added, given{text: spelling, mask: mask, outputOnly: outputOnly})
	}
	// In a longer text, a value is encoded in one of three ways, by its place in a group of three bytes.
	for shift := 0; shift < 3 && len(value) >= shortestPassword; shift++ {
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			text := alphabet.EncodeToString([]byte(strings.Repeat(" ", shift) + value))
			added = append(added, given{text: text[(shift*8+5)/6 : (shift+len(value))*8/6], mask: mask, outputOnly: outputOnly, encoded: true})
		}
	}
	remembering.Lock()
	defer remembering.Unlock()
	all := slices.Clone(allGiven())
	for _, g := range added {
		if !slices.Contains(all, g) {
			all = append(all, g)
		}
	}
	remembered.Store(&all)
}

func allGiven() []given {
	if all := remembered.Load(); all != nil {
		return *all
	}
	return nil
}

func findGiven(content string, from origin) (spans []span) {
	inWord := func(i int) bool { return i >= 0 && i < len(content) && isAlphanumeric(content[i]) }
	for _, g := range allGiven() {
		for end := 0; !g.outputOnly || from == printed; {
			skipped := strings.Index(content[end:], g.text)
			if skipped < 0 {
				break
			}
			start := end + skipped
			end = start + len(g.text)
			if g.encoded && inWord(start-1) {
				start--
			}
			if g.encoded && inWord(end) {
				end++
			}
			if g.encoded || !g.outputOnly || !inWord(start-1) && !inWord(end) {
				spans = append(spans, span{start, end, g.mask})
			}
		}
	}
	return spans
}
