package secret

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

var (
	credentialName = lazily(credentialWord + `$`)
	bareValue      = lazily(`^[\w+/=~.!@#%^&*-]{12,}$`)
)

// MaskJSON masks the secrets in every key and string of a JSON text, and changes no other byte. It
// also knows a secret by its place: as the value of a key, or the default of a parameter, that is named like a credential.
func MaskJSON(document []byte) []byte {
	var masked []byte
	copied := 0
	// keys holds the latest key of each object that is open.
	keys := []string{"", ""}
	for i := 0; i < len(document); i++ {
		switch document[i] {
		case '{':
			keys = append(keys, "")
		case '}':
			keys = keys[:max(2, len(keys)-1)]
		case '"':
			start := i
			for i++; i < len(document) && document[i] != '"'; i++ {
				if document[i] == '\\' {
					i++
				}
			}
			if i >= len(document) {
				continue
			}
			content := unquote(document[start : i+1])
			safe := Mask(content)
			if bytes.HasPrefix(bytes.TrimLeft(document[i+1:], " \t\r\n"), []byte(":")) {
				keys[len(keys)-1] = content
			} else if safe == content && isCredential(nameOfValue(keys), content) {
				safe = mask(credential, content)
			}
			if safe != content {
				masked, copied = append(append(masked, document[copied:start]...), jsontree.String(safe)...), i+1
			}
		}
	}
	if masked == nil {
		return document
	}
	return append(masked, document[copied:]...)
}

func unquote(literal []byte) string {
	content := string(literal[1 : len(literal)-1])
	if strings.Contains(content, `\`) {
		_ = json.Unmarshal(literal, &content) // A literal that is not JSON is read as it stands.
	}
	return content
}

// nameOfValue is the latest key or, for a keyword that gives a parameter its value, the parameter.
func nameOfValue(keys []string) string {
	if key := keys[len(keys)-1]; key != "default" && key != "const" {
		return key
	}
	return keys[len(keys)-2]
}

func isCredential(name, value string) bool {
	return looksRandom(value) && credentialName().MatchString(name) && format{}.fits(name, value) && bareValue().MatchString(value) && !isPlaceholder(value)
}
