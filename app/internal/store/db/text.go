package db

import (
	"encoding/hex"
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

func unescapeText(stored string) string {
	if !strings.Contains(stored, escapeMark) {
		return stored
	}
	parts := strings.Split(stored, escapeMark)
	for i, part := range parts[1:] {
		if raw, err := hex.DecodeString(part[:min(2, len(part))]); err == nil && len(raw) == 1 {
			parts[i+1] = string(raw) + part[2:]
		} else {
			parts[i+1] = escapeMark + part
		}
	}
	return strings.Join(parts, "")
}
