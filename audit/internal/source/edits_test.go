package source

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsgrammar "github.com/tree-sitter/tree-sitter-javascript/bindings/go"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

func TestEditsCoverTheFewestLines(t *testing.T) {
	root := tree{"a.ts": zodImport + `s.registerTool("t", {
  inputSchema: {
    a: z.string(), b: z.string(),
    c: z
      .string(),
  }
}, run);`}.write(t)
	hints := annotate("t", `{"destructiveHint":true}`)
	findings := all(hints, describe("t", "c", "C."), describe("t", "a", "A."), describe("t", "b", "B."), byOtherRule(hints))
	fixes := func(indexes ...int) (fingerprints []string) {
		for _, i := range indexes {
			fingerprints = append(fingerprints, findings[i].Fingerprint("pantry"))
		}
		return fingerprints
	}
	want := []audit.Edit{
		{
			File: "a.ts", StartLine: 4, EndLine: 4, Fixes: fixes(2, 3),
			Old: "    a: z.string(), b: z.string(),\n", New: "    a: z.string().describe(\"A.\"), b: z.string().describe(\"B.\"),\n",
		},
		{
			File: "a.ts", StartLine: 6, EndLine: 6, Fixes: fixes(1),
			Old: "      .string(),\n", New: "      .string()\n      .describe(\"C.\"),\n",
		},
		{
			File: "a.ts", StartLine: 7, EndLine: 7, Fixes: fixes(0, 4),
			Old: "  }\n", New: "  },\n  annotations: { destructiveHint: true }\n",
		},
	}
	got := Edits(mustLocate(t, Request{Root: root, Dir: ".", Server: "pantry", Findings: findings}).Splices)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestEditsOfSeveralServers(t *testing.T) {
	root := tree{"a.ts": zodImport + `s.registerTool("t", { inputSchema: { a: z.string() } }, run);`}.write(t)
	splices := func(server, words string) []Splice {
		return mustLocate(t, Request{Root: root, Dir: ".", Server: server, Findings: all(describe("t", "a", words))}).Splices
	}
	one := splices("one", "A.")
	if got := Edits(slices.Concat(one, splices("two", "A."))); len(got) != 1 || len(got[0].Fixes) != 2 {
		t.Errorf("the same words gave %v, want one edit with two fixes", got)
	}
	if got := Edits(slices.Concat(one, splices("two", "B."))); len(got) != 0 {
		t.Errorf("different words gave %v, want no edit", got)
	}
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func randomObject(random *rand.Rand, members ...string) string {
	gap := func() string {
		return pick(random, "", " ", "\n", "\n\t", " // a, }\n  ", " /* , */ ", "/* a\n*/\n ")
	}
	var body strings.Builder
	for i, member := range members {
		body.WriteString(gap() + member + pick(random, "", "", gap()))
		if i < len(members)-1 || random.IntN(2) == 0 {
			body.WriteString(",")
		}
	}
	return "{" + body.String() + gap() + "}"
}

// randomServer writes tools in odd layouts, with findings that can all be fixed.
func randomServer(random *rand.Rand) (text string, findings []audit.Finding) {
	text = zodImport + "const b = z.string(), shared = {};\n"
	for i := range 6 {
		name := fmt.Sprint("t", i)
		schema := pick(random, "z.string()", "z\n  .string()\n  .optional()", "z.string().describe('')", "(z.array(\nb))")
		members := []string{"inputSchema: " + randomObject(random, "a: "+schema, pick(random, "b", "'b': b"))}
		words := pick(random, "Plain.", `"a" 'b' \`, "`${x}`\n*/ //", "\u2028🫙")
		findings = append(findings, describe(name, "a", words), describe(name, "b", words))
		if random.IntN(2) == 0 {
			findings = append(findings, annotate(name, `{"x":true,"y":false}`), byOtherRule(annotate(name, `{"y":false,"w":true}`)))
		} else {
			members = append(members, "annotations: "+pick(random, "shared", randomObject(random), randomObject(random, "x: false")))
			findings = append(findings, hint(name, "x", "true"), hint(name, "y", "false"), hint(name, "w", "true"))
		}
		text += fmt.Sprintf("s.registerTool(%q, %s, run);\n", name, randomObject(random, members...))
	}
	return strings.ReplaceAll(text, "\n", pick(random, "\n", "\r\n")), findings
}

func TestAnySubsetOfEditsParses(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, findings := randomServer(random)
		root := tree{"a.js": text}.write(t)
		splices := mustLocate(t, Request{Root: root, Dir: ".", Findings: findings}).Splices
		fixes := 0
		for _, edit := range Edits(splices) {
			fixes += len(edit.Fixes)
		}
		if fixes != len(findings) {
			t.Fatalf("seed %d: %d of %d findings are fixed in\n%s", seed, fixes, len(findings), text)
		}
		for range 8 {
			unwanted := map[string]bool{}
			for _, f := range findings {
				unwanted[f.Fingerprint("")] = random.IntN(4) == 0
			}
			edits := Edits(slices.DeleteFunc(slices.Clone(splices), func(s Splice) bool { return unwanted[s.Fingerprint] }))
			checkParses(t, root, text, slices.DeleteFunc(edits, func(audit.Edit) bool { return random.IntN(3) == 0 }))
		}
	}
}

func checkParses(t *testing.T, root, original string, edits []audit.Edit) {
	t.Helper()
	files, err := workspace.Open(root, workspace.DefaultLimits)
	must(t, err)
	defer files.Close()
	revisions, err := revise(files.Workspace, edits)
	must(t, err)
	for _, revision := range revisions {
		program := syntax.Parse(&workspace.File{Text: revision.Text}, jsgrammar.Language())
		if program == nil {
			t.Fatal("the parser gave no tree")
		}
		// The grammar forgives an empty member, which JavaScript does not.
		program.Walk(func(n *syntax.Node) {
			if n.Broken || n.Is("object") && strings.Count(ownPunctuation(n), ",") > len(n.Children) {
				t.Fatalf("bad syntax in\n%s\nedited from\n%s", n.Text(), original)
			}
		})
		if strings.Contains(original, "\r\n") && strings.Count(revision.Text, "\n") != strings.Count(revision.Text, "\r\n") {
			t.Fatalf("mixed line ends in %q", revision.Text)
		}
	}
}

// ownPunctuation is an object's text without its members and the comments of randomObject.
func ownPunctuation(object *syntax.Node) string {
	var text strings.Builder
	offset := object.Start
	for _, member := range object.Children {
		text.WriteString(object.File.Text[offset:member.Start])
		offset = member.End
	}
	text.WriteString(object.File.Text[offset:object.End])
	return strings.NewReplacer("// a, }", "", "/* , */", "").Replace(text.String())
}
