package pullview

import (
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestMarkdownKeepsTheAppsTagsAndShowsOthersAsText(t *testing.T) {
	for body, want := range map[string]string{
		"<details>\n<summary>More</summary>\n\n*it*\n</details>":           "<details>\n<summary>More</summary>\n<p><em>it</em></p>\n</details>",
		"<!-- marker -->\n[a](<https://a.example/b c>)":                    `<p><a href="https://a.example/b%20c">a</a></p>`,
		`<script>alert(1)</script><img src=x onerror=alert(1)>`:            `&lt;script>alert(1)&lt;/script>&lt;img src=x onerror=alert(1)>`,
		`[a](javascript:b) ![c](https://d.example)`:                        `<p>&lt;a href="javascript:b">a</a> &lt;img src="https://d.example" alt="c"></p>`,
		`<div class="added" onclick="a"><a href="https://b" style="c"><P>`: `&lt;div class="added" onclick="a">&lt;a href="https://b" style="c">&lt;P>`,
		"| a |\n|---|\n| `b\\|c`<br><i> |":                                 "<table><tr><th>a</th></tr><tr><td><code>b|c</code><br>&lt;i></td></tr></table>",
		"<div><<!-- -->script><!-- open":                                   "<div>&lt;script>&lt;!-- open",
		"```text\n</pre><b>\u202e\n```":                                    "<pre>&lt;/pre&gt;&lt;b&gt;\\u{202e}\n</pre>",
	} {
		if got := strings.TrimSpace(string(markdown(body))); got != want {
			t.Errorf("%q\n got %q\nwant %q", body, got, want)
		}
	}
}

func TestRemarksStandUnderTheirLines(t *testing.T) {
	f := parseFile(fake.ChangedFile{Path: "a.ts", Patch: "@@ -1,2 +1,2 @@\n one\n-two\n+2\n@@ -9 +9,2 @@\n nine\n+ten\n\\ No newline at end of file"})
	if !f.annotate(fake.Annotation{Path: "a.ts", EndLine: 2}) || f.annotate(fake.Annotation{Path: "a.ts", EndLine: 5}) ||
		f.annotate(fake.Annotation{Path: "b.ts", EndLine: 2}) {
		t.Error("an annotation is misplaced")
	}
	f.comment(fake.Comment{Path: "a.ts", StartLine: 9, Line: 10, Body: "```suggestion\n<10>\n```"})
	const want = `<div class="removed"><span>-nine</span></div><div class="removed"><span>-ten</span></div><div class="added"><span>+&lt;10&gt;</span></div>`
	if annotated, commented := f.Lines[3], f.Lines[6]; len(annotated.Annotations) != 1 ||
		len(commented.Comments) != 1 || !strings.Contains(string(commented.Comments[0].Body), want) {
		t.Errorf("got %+v", f.Lines)
	}
}
