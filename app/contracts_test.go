package app

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// deskScene has a server on main that keeps its contracts.
type deskScene struct {
	*scene
	script   string
	breaches []breach
}

// The parts of a config for that server.
const (
	deskServers   = "servers:\n- {name: desk, install: '', build: '', start: sh server.sh}\n"
	deskContracts = "contracts:\n- {tools: '*', closed-schema: true}\n- {tools: confirm_order, requires: [risk_hash]}\n"
	deskCalls     = "calls:\n- {tool: list_signals}\n"
)

// breach is an edit of the server that breaks one guarantee, which a contract or call with the terms gives.
type breach struct{ Rule, Terms, Old, New string }

// newDeskScene needs a real sandbox for calls, since without one the App makes none.
func newDeskScene(t *testing.T, backend sandbox.Backend) *deskScene {
	if t.Parallel(); backend != sandbox.None {
		sandboxtest.Runner(t)
	}
	data := filesIn(t, "../cmd/mcp-referee/testdata")
	s := &deskScene{scene: newSceneWith(t, sandbox.Options{Backend: backend}), script: string(data["desk/server.sh"].Content)}
	s.must(json.Unmarshal(data["breaches.json"].Content, &s.breaches))
	tree := files{}
	for name := range sample(t, "base") {
		tree[name] = fake.File{Delete: true}
	}
	tree["server.sh"], tree[config.Path] = fake.Text(s.script), fake.Text(deskServers)
	s.commit("main", tree)
	return s
}

func (s *deskScene) breaking(rule string) files {
	edit := s.breaches[slices.IndexFunc(s.breaches, func(b breach) bool { return b.Rule == rule })]
	return files{"server.sh": fake.Text(strings.Replace(s.script, edit.Old, edit.New, 1))}
}

func deskConfig(policy string) files {
	return files{config.Path: fake.Text(deskServers + policy)}
}

// expectBreach wants a check that a breach blocks and annotates.
func (s *deskScene) expectBreach(check fake.CheckRun, rule string, phrases ...string) {
	s.Helper()
	s.expect(check, "failure", append(phrases, "contract error", "`"+rule+"`")...)
	if strings.Count(check.Summary, "· `contract/") != 1 {
		s.Errorf("want one breach, got:\n%s", check.Summary)
	}
	if !slices.ContainsFunc(check.Annotations, func(a fake.Annotation) bool { return a.Level == "failure" && strings.Contains(a.Title, rule) }) {
		s.Errorf("%s is not annotated: %+v", rule, check.Annotations)
	}
}

// The gate judges each server apart, so one pull request can bring a server for each guarantee.
func TestBreakingAnyOneGuaranteeBlocksAPullRequest(t *testing.T) {
	s := newDeskScene(t, sandbox.Bubblewrap)
	change, servers, contracts, calls := files{}, deskServers, "contracts:\n", "calls:\n"
	for _, edit := range s.breaches {
		name := path.Base(edit.Rule)
		change[name+"/server.sh"] = s.breaking(edit.Rule)["server.sh"]
		servers += fmt.Sprintf("- {name: %s, path: %[1]s, install: '', build: '', start: sh server.sh}\n", name)
		if entry := fmt.Sprintf("- {server: %s, %s}\n", name, edit.Terms); strings.HasPrefix(edit.Terms, "tools:") {
			contracts += entry
		} else {
			calls += entry
		}
	}
	s.commit("main", deskConfig(contracts+calls))
	change[config.Path] = fake.Text(servers + contracts + calls)
	check := s.propose(change)
	sections := strings.Split(check.Summary, "\n---\n")
	if len(sections) < len(s.breaches) || strings.Count(check.Summary, "What blocks") != len(s.breaches) {
		t.Fatal(check.Summary)
	}
	for i, edit := range s.breaches {
		check.Summary = sections[i] + check.Title
		s.expectBreach(check, edit.Rule)
	}
}

func TestCallsAreTheBasesAndNoCacheSkipsThem(t *testing.T) {
	s := newDeskScene(t, sandbox.Bubblewrap)
	s.commit("main", deskConfig(deskContracts))
	s.expect(s.propose(deskConfig(deskContracts+deskCalls), s.breaking("contract/call-unanswered")), "success", "that held (2)", "first made after the merge")
	s.expectStages("head start, base start")

	s.push("main", deskConfig(deskContracts+deskCalls))
	s.expectBreach(s.wait(2), "contract/call-unanswered", "that held (2)")
	if stages := s.stages(); !strings.Contains(stages, "head call") || !strings.Contains(stages, "base cached") || strings.Contains(stages, "base call") {
		t.Errorf("stages: %s", stages)
	}
}

func TestABreachThatTheBaseHasTooStillBlocks(t *testing.T) {
	const rule = "contract/schema-open"
	s := newDeskScene(t, sandbox.None)
	s.commit("main", s.breaking(rule))
	s.commit("main", deskConfig(deskContracts+"gate: {fail-on: none}\nignore: [{rule: '*'}]"))
	s.expectBreach(s.propose(files{"README.md": fake.Text("Words.")}), rule, "unchanged", "blocks even if the base has it too")

	s.push("main", deskConfig(deskContracts+"ignore: [{rule: contract/*, name: list_signals}]"))
	s.expect(s.wait(2), "success", "that held (1)", "1 finding ignored")
}

func TestAnOrganisationsContractsAndCallsBindWhereTheyMatch(t *testing.T) {
	s := newDeskScene(t, sandbox.Bubblewrap)
	defaults, err := s.github.CreateRepo("example", ".github")
	s.must(err)
	_, err = defaults.Commit(t.Context(), "main", "Policy",
		files{config.Path: fake.Text(deskContracts + "- {tools: wire_*, closed-schema: true}\n" + deskCalls + "- {tool: wire_money}\n")})
	s.must(err)
	s.expectBreach(s.propose(s.breaking("contract/tool-missing")), "contract/tool-missing",
		"matches `confirm_order`", "that held (2)", "Call of `list_signals`", "`example/.github` for `calls`, `contracts`")
}
