package pullview

import (
	"bytes"
	"fmt"
	"html/template"
	"regexp"
	"strings"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/mcp-referee/mcp-referee/app/internal/web"
	"github.com/mcp-referee/mcp-referee/audit/report"
)

// markdown renders a comment as GitHub does: with its HTML, and then sanitised. replaced holds the
// lines that a suggestion in it would replace.
func markdown(body string, replaced ...string) template.HTML {
	var rendered bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(
		html.WithUnsafe(), html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(fences{replaced}, 0))))
	_ = converter.Convert([]byte(body), &rendered) // A buffer takes all.

	policy := bluemonday.NewPolicy()
	policy.AllowElements("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "strong", "em", "del",
		"code", "pre", "sub", "details", "summary", "div", "span", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowStandardURLs()
	policy.AllowAttrs("href").OnElements("a")
	policy.AllowAttrs("class").Matching(regexp.MustCompile(`^(listing|added|removed|hunk|caption)$`)).OnElements("div")
	return template.HTML(policy.Sanitize(rendered.String()))
}

// fences colours diffs, and shows a suggestion as one.
type fences struct{ replaced []string }

func (f fences) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindFencedCodeBlock, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		var err error
		if fence, is := node.(*ast.FencedCodeBlock); is && entering {
			_, err = w.WriteString(f.render(string(fence.Language(source)), string(fence.Lines().Value(source))))
		}
		return ast.WalkContinue, err
	})
}

func (f fences) render(language, content string) string {
	var out, diff strings.Builder
	out.WriteString(`<div class="listing">`)
	switch language {
	case "suggestion":
		out.WriteString(`<div class="caption">Suggested change</div>`)
		for _, line := range f.replaced {
			diff.WriteString("-" + line + "\n")
		}
		for line := range strings.Lines(content) {
			diff.WriteString("+" + line)
		}
	case "diff":
		diff.WriteString(content)
	default:
		return "<pre>" + template.HTMLEscapeString(report.Visible(content)) + "</pre>"
	}
	for _, line := range web.DiffLines(report.Visible(diff.String())) {
		fmt.Fprintf(&out, `<div class="%s"><span>%s</span></div>`, line.Class, template.HTMLEscapeString(line.Text))
	}
	return out.String() + "</div>"
}
