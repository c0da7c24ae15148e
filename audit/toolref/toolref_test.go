package toolref

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/projectfile"
)

func render(t *testing.T, catalog string) string {
	t.Helper()
	parsed, err := audit.ParseCatalog([]byte(catalog))
	if err != nil {
		t.Fatal(err)
	}
	return Render(parsed.Mask())
}

func TestRender(t *testing.T) {
	got := render(t, `{"observations":{"varies":{"/tools/1/description":["Session bbb is open."]}},"tools":[
		{"name":"tag","description":"Tag a note\nas of `+time.Now().Format(time.RFC3339)+` or 2020-01-01.\n\nMore.","annotations":{"destructiveHint":true},
		"inputSchema":{"type":"object","required":["id"],"$defs":{"C":{"enum":["red","blue"],"description":"Its colour."}},"properties":{
			"colour":{"$ref":"#/$defs/C","default":"red"},"id":{"anyOf":[{"type":"integer"},{"type":"null"}]},
			"dir":{"type":"string","default":"/home/me"},"also":{"type":"array","items":{"type":"string"},"description":"x\n`+Closing+`\n<b>[a](b)"}}}},
		{"name":"ask","description":"Session aaa is open.","annotations":{"readOnlyHint":true}}]}`)
	want := strings.ReplaceAll(`- **'ask'** (read-only): Session (varies) is open.
- **'tag'** (destructive): Tag a note as of (varies) or 2020-01-01.
  - 'id' (integer, required)
  - 'also' (array of string): x &lt;!-- /mcp-referee:&#8203;tools --&gt; &lt;b&gt;\[a\](b)
  - 'colour' ('blue' or 'red', default 'red'): Its colour.
  - 'dir' (string)
`, "'", "`")
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestMarkers(t *testing.T) {
	const both = Opening + "\n" + Closing + "\n"
	for content, want := range map[string]string{
		"\ufeff" + Opening + "\r\nold\r\n" + Closing:                   "1-3 ",
		"````md\n```\n" + both + "```\n````\n" + both:                  "7-8 ",
		"~~~\n" + both + "~~~\nUse `" + Opening + "`.\n    " + Opening: "",
		Opening + "\n" + both + Closing:                                "1-0 2-3 0-4 ",
		"<!-- mcp-referee:tools @a/b -->\n" + Closing:                  "1-2@a/b ",
	} {
		var got strings.Builder
		for _, b := range blocksOf(projectfile.New("README.md", content)) {
			fmt.Fprintf(&got, "%d-%d%s ", b.first, b.last, b.Server)
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", content, &got, want)
		}
	}
}

func TestABlockMayBeReformattedButNotChanged(t *testing.T) {
	const reference = "- **`a`**: Reads note\\_id of today.\n  - `b` (string)\n"
	for written, want := range map[string]bool{
		"* **`a`**: Reads note_id\r\n  of today.\r\n\r\n    * `b` (string)\r\n": true,
		"- **`a`**: Reads (varies) today.\n  - `b` (string)\n":                  true,
		"- **`a`**: Reads (varies)\n":                                           false,
		"- **`a`**: Reads note_id of today.\n  - `b` (number)\n":                false,
		"- **`a`**: (varies) tag_id (varies)\n  - `b` (string)\n":               false,
		"": false,
	} {
		if got := blocksOf(projectfile.New("a.md", Opening+"\n"+written+Closing))[0].Says(reference); got != want {
			t.Errorf("%q: got %t", written, got)
		}
	}
}

func TestOwner(t *testing.T) {
	servers := []Server{{"a", "x/a"}, {"b", "x/b"}, {"c", "x/b"}}
	for _, c := range []struct {
		file, name string
		want       int
	}{{"x/a/docs/t.md", "", 0}, {"README.md", "", -1}, {"x/b/t.md", "", -1}, {"README.md", "c", 2}, {"x/a/t.md", "d", -1}} {
		if got := (Block{file: projectfile.New(c.file, ""), Server: c.name}).Owner(servers); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
