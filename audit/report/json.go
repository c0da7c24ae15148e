package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// JSON renders the report for programs.
func JSON(report audit.Report) ([]byte, error) { return encode(report) }

func encode[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	return escapeInvisible(secret.MaskJSON(out.Bytes())), nil
}

// escapeInvisible escapes what encoding/json lets through but a terminal would act on.
func escapeInvisible(document []byte) []byte {
	var escaped []byte
	copied := 0
	for at := text.PlainPrefix(document); at < len(document); at += text.PlainPrefix(document[at:]) {
		r, size := utf8.DecodeRune(document[at:])
		if text.Invisible(r) {
			escaped, copied = append(escaped, document[copied:at]...), at+size
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		}
		at += size
	}
	if escaped == nil {
		return document
	}
	return append(escaped, document[copied:]...)
}
