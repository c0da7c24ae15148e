package db

import (
	"encoding/hex"
	"regexp"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds neither NUL nor invalid UTF-8, and a repository's paths and names may.
// Each such byte is stored as escapeMark, which is no character, and two hex digits.
const escapeMark = "\uffff"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.ContainsAny(text, "\x00"+escapeMark) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || text[:size] == escapeMark {
			size = 1
			escaped.WriteString(escapeMark + hex.EncodeToString([]byte{text[0]}))
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

var escapedByte = regexp.MustCompile(escapeMark + `[[:xdigit:]]{2}`)

func unescapeText(stored string) string {
	return escapedByte.ReplaceAllStringFunc(stored, func(escaped string) string {
		raw, _ := hex.DecodeString(escaped[len(escapeMark):]) // The pattern takes only hex digits.
		return string(raw)
	})
}
