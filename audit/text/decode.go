package text

import (
	unicodeenc "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file with a byte order mark, or in UTF-16 without one, into plain UTF-8. Any
// other file comes back unchanged.
func Decode(file []byte) ([]byte, error) {
	var unmarked transform.Transformer = transform.Nop
	// JSON and YAML start with ASCII, half of whose bytes are zero in UTF-16.
	if len(file) >= 4 && file[0] != 0 && file[1] == 0 && file[2] != 0 && file[3] == 0 {
		unmarked = unicodeenc.UTF16(unicodeenc.LittleEndian, unicodeenc.IgnoreBOM).NewDecoder()
	} else if len(file) >= 4 && file[0] == 0 && file[1] != 0 && file[2] == 0 && file[3] != 0 {
		unmarked = unicodeenc.UTF16(unicodeenc.BigEndian, unicodeenc.IgnoreBOM).NewDecoder()
	}
	decoded, _, err := transform.Bytes(unicodeenc.BOMOverride(unmarked), file)
	return decoded, err
}
