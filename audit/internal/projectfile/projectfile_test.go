package projectfile

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestEditsKeepTheLayout(t *testing.T) {
	const head, tail = "\ufeff{\r\n\t\"files\": [\"a\", \"b\"],\r\n\t\"bin\": {\"x\": 1},\r\n", "\t\"empty\": {}\r\n}"
	f := New("package.json", head+tail)
	for want, r := range map[string]audit.Replacement{
		head + "\t\"empty\": 1\r\n}":                                                      f.Set("/empty", "1"),
		head + "\t\"empty\": {\"a/b\": 1}\r\n}":                                           f.Set("/empty/a~1b", "1"),
		head + "\t\"empty\": {},\r\n\t\"new\": 1\r\n}":                                    f.Set("/new", "1"),
		"\ufeff{\r\n\t\"files\": [\"a\", \"b\", 1],\r\n\t\"bin\": {\"x\": 1},\r\n" + tail: f.Set("/files/-", "1"),
		"\ufeff{\r\n\t\"bin\": {\"x\": 1},\r\n" + tail:                                    f.Remove("/files"),
		"\ufeff{\r\n\t\"files\": [\"a\", \"b\"],\r\n" + tail:                              f.Remove("/bin"),
		"\ufeff{\r\n\t\"files\": [\"a\", \"b\"],\r\n\t\"bin\": {},\r\n" + tail:            f.Remove("/bin/x"),
	} {
		if got := f.Text[:r.Start] + r.New + f.Text[r.End:]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if span := f.At("/bin/absent"); f.Text[span.Start:span.End] != `{"x": 1}` {
		t.Errorf("%+v", span)
	}
}
