package app

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// deskScene has a server on main that keeps its contracts, in a real sandbox: without one the App calls nothing.
type deskScene struct {
	*scene
	// The server's config, in three parts.
	servers, contracts, calls string
	script                    string
	breaches                  []breach
}

// breach is an edit of the server that breaks one guarantee.
type breach struct{ Rule, Old, New string }

func newDeskScene(t *testing.T) *deskScene {
	t.Parallel()
	sandboxtest.Runner(t)
	data := filesIn(t, "../cmd/mcp-referee/testdata")
	s := &deskScene{scene: newSceneWith(t, sandbox.Options{Backend: sandbox.Bubblewrap}), script: string(data["desk/server.sh"].Content)}
	s.must(json.Unmarshal(data["breaches.json"].Content, &s.breaches))
	file := string(data["desk/"+config.Path].Content)
	contracts, calls := strings.Index(file, "contracts:"), strings.Index(file, "calls:")
	s.servers, s.contracts, s.calls = file[:contracts], file[contracts:calls], file[calls:]
	tree := files{}
	for path := range sample(t, "base") {
		tree[path] = fake.File{Delete: true}
	}
	tree["server.sh"], tree[config.Path] = fake.Text(s.script), fake.Text(file)
	s.commit("main", tree)
	return s
}

func (s *deskScene) breaking(rule string) files {
	edit := s.breaches[slices.IndexFunc(s.breaches, func(b breach) bool { return b.Rule == rule })]
	return files{"server.sh": fake.Text(strings.Replace(s.script, edit.Old, edit.New, 1))}
}

func (s *deskScene) configured(policy string) files {
	return files{config.Path: fake.Text(s.servers + policy)}
}

// expectBreach wants a check that is blocked by one breach, which is annotated.
func (s *deskScene) expectBreach(check fake.CheckRun, rule string, phrases ...string) {
	s.Helper()
	s.expect(check, "failure", append(phrases, "**Blocked:** 1 breach of", "`"+rule+"`")...)
	if !slices.ContainsFunc(check.Annotations, func(a fake.Annotation) bool { return a.Level == "failure" && strings.Contains(a.Title, rule) }) {
		s.Errorf("%s is not annotated: %+v", rule, check.Annotations)
	}
}

func TestBreakingAnyOneGuaranteeBlocksAPullRequest(t *testing.T) {
	s := newDeskScene(t)
	s.expect(s.propose(files{"README.md": fake.Text("Words.")}), "success", "Contracts and calls that held (5)")
	for _, edit := range s.breaches {
		s.commit("change", s.breaking(edit.Rule))
		s.expectBreach(s.wait(1), edit.Rule)
	}
}

func TestCallsAreTheBasesAndNoCacheSkipsThem(t *testing.T) {
	s := newDeskScene(t)
	s.commit("main", s.configured(s.contracts))
	s.expect(s.propose(s.configured(s.contracts+s.calls), s.breaking("contract/call-unanswered")), "success", "that held (2)", "first made after the merge")
	s.expectStages("head start, base start")

	s.push("main", s.configured(s.contracts+s.calls))
	s.expectBreach(s.wait(2), "contract/call-unanswered", "that held (4)")
	if stages := s.stages(); !strings.Contains(stages, "head call") || !strings.Contains(stages, "base cached") || strings.Contains(stages, "base call") {
		t.Errorf("stages: %s", stages)
	}
}

func TestABreachThatTheBaseHasTooStillBlocks(t *testing.T) {
	const rule = "contract/schema-open"
	s := newDeskScene(t)
	s.commit("main", s.breaking(rule))
	s.commit("main", s.configured(s.contracts+"gate: {fail-on: none}\nignore: [{rule: '*'}]"))
	s.expectBreach(s.propose(files{"README.md": fake.Text("Words.")}), rule, "unchanged", "the base has too, and that still block (1)")

	s.push("main", s.configured(s.contracts+"ignore: [{rule: contract/*, name: list_signals}]"))
	s.expect(s.wait(2), "success", "that held (1)", "1 finding ignored")
}

func TestAnOrganisationsContractsAndCallsBindWhereTheyMatch(t *testing.T) {
	s := newDeskScene(t)
	defaults, err := s.github.CreateRepo("example", ".github")
	s.must(err)
	_, err = defaults.Commit(t.Context(), "main", "Policy", files{config.Path: fake.Text(s.contracts + "  - {tools: wire_*, closed-schema: true}\n" + s.calls + "  - {tool: wire_money}\n")})
	s.must(err)
	s.commit("main", s.configured(""))
	s.expect(s.propose(files{"README.md": fake.Text("Words.")}), "success", "that held (5)", "`example/.github` for `calls`, `contracts`")
	for _, rule := range []string{"contract/tool-missing", "contract/fails-open"} {
		s.commit("change", s.breaking(rule))
		s.expectBreach(s.wait(1), rule)
	}
}
