package pullview

import (
	"bytes"
	"fmt"
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/mcp-referee/mcp-referee/app/internal/web"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// markdown renders a comment with its HTML, sanitised. replaced holds the lines that a suggestion in
// it would replace. The App posts CommonMark and tables, and goldmark's extensions would slow each start of the program.
func markdown(body string, replaced ...string) template.HTML {
	var rendered bytes.Buffer
	converter := goldmark.New(goldmark.WithRendererOptions(
		html.WithUnsafe(), html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(fences{replaced}, 0), util.Prioritized(tables{}, 0))))
	_ = converter.Convert([]byte(body), &rendered) // A buffer takes all.
	return sanitise(rendered.String())
}

// tables shows a paragraph as a table if it is one in the App's spelling: a pipe at both ends of each row.
type tables struct{}

func (tables) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindParagraph, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		rows := strings.Split(strings.TrimSpace(string(node.Lines().Value(source))), "\n")
		shown, status := "</p>\n", ast.WalkContinue
		switch isTable := len(rows) > 1 && strings.HasPrefix(rows[1], "|---|"); {
		case isTable && entering:
			shown, status = "<table>"+tableRow("th", rows[0]), ast.WalkSkipChildren
			for _, row := range rows[2:] {
				shown += tableRow("td", row)
			}
		case isTable:
			shown = "</table>\n"
		case entering:
			shown = "<p>"
		}
		_, err := w.WriteString(shown)
		return status, err
	})
}

func tableRow(tag, row string) string {
	const pipe = "\x00" // It stands for an escaped one while the row is split.
	var out strings.Builder
	for cell := range strings.SplitSeq(strings.Trim(strings.ReplaceAll(row, `\|`, pipe), "|"), "|") {
		content := strings.TrimSpace(string(markdown(strings.ReplaceAll(cell, pipe, "|"))))
		fmt.Fprintf(&out, "<%s>%s</%[1]s>", tag, strings.TrimSuffix(strings.TrimPrefix(content, "<p>"), "</p>"))
	}
	return "<tr>" + out.String() + "</tr>"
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
		return "<pre>" + template.HTMLEscapeString(text.Verbatim(content)) + "</pre>"
	}
	for _, line := range web.DiffLines(text.Verbatim(diff.String())) {
		fmt.Fprintf(&out, `<div class="%s"><span>%s</span></div>`, line.Class, template.HTMLEscapeString(line.Text))
	}
	return out.String() + "</div>"
}
