package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/audit/config"
)

// This file plays the people of the fault run, and is its oracle: it knows each head's right
// conclusion from what it put there, and asks the App nothing.

// content is what a head does to the server.
type content int

const (
	harmless content = iota
	// flawed adds a tool with an error, which only a lax policy lets through.
	flawed
	// crashing keeps the server from starting.
	crashing
	// breaking renames a tool, which a label or the title must declare.
	breaking
)

// The values of gate.fail-on that the policies move between.
const leftOut, laxGate, strictGate = "", "none", "error"

type organisation struct {
	defaults *fake.Repo
	failOn   string
}

type project struct {
	*fake.Repo
	org *organisation
	// root is the commit that every head builds on.
	root      string
	failOn    map[string]string
	proposals []*proposal
}

type proposal struct {
	*fake.Pull
	base, branch string
	// labelled and titled are the two ways in which it may declare a breaking change.
	labelled, titled bool
}

type world struct {
	*testing.T
	dice     *rand.Rand
	projects []*project
	contents map[string]content
	// heads has each commit that was ever up for a check, and whether it was ever fit to merge.
	heads map[head]bool
	// behindUnfit has the merge groups that had to fail only for what was ahead of them.
	behindUnfit map[string]bool
	serial      int
}

type head struct {
	project *project
	sha     string
}

var baseBranches = []string{"main", "release"}

func newWorld(t *testing.T, github *faketest.GitHub, seed uint64, repos int) *world {
	w := &world{T: t, dice: rand.New(rand.NewPCG(seed, 1)), contents: map[string]content{}, heads: map[head]bool{}, behindUnfit: map[string]bool{}}
	const reposEach = 10
	for i := 0; i < repos; i += reposEach {
		account := fmt.Sprint("org", i/reposEach)
		installation, err := github.Install(t.Context(), fake.NewInstallation{Account: account})
		must(t, err)
		installation.LiftRateLimits() // The run packs days into minutes.
		newRepo := func(name string) *fake.Repo {
			repo, err := github.NewRepo(t.Context(), fake.RepoOptions{Owner: account, Name: name})
			must(t, err)
			return repo
		}
		org := &organisation{defaults: newRepo(".github")}
		for j := i; j < min(i+reposEach, repos); j++ {
			p := &project{Repo: newRepo(fmt.Sprint("server", j)), org: org, failOn: map[string]string{}}
			must(t, commitSample(t.Context(), p.Repo, sampleBase, "main"))
			p.root = p.Tip("main")
			w.push(p.Repo, fake.Push{Branch: "release", Onto: p.root})
			w.projects = append(w.projects, p)
		}
	}
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.dice.IntN(len(choices))] }

func (w *world) push(repo *fake.Repo, push fake.Push) string {
	sha, err := repo.Push(w.Context(), push)
	must(w.T, err)
	return sha
}

func (w *world) sampleFile(path string) string {
	file, err := sample.ReadFile("sample/" + path)
	must(w.T, err)
	return string(file)
}

// rewrite force-pushes a new head to a branch.
func (w *world) rewrite(p *project, branch string) {
	w.write(p, branch, pick(w, harmless, harmless, flawed, flawed, flawed, crashing, breaking, breaking, breaking))
}

func (w *world) write(p *project, branch string, kind content) {
	w.serial++
	files := map[string]fake.File{branch + ".md": fake.Text(fmt.Sprint(w.serial))}
	switch kind {
	case flawed:
		files["src/tools.ts"] = fake.Text(w.sampleFile("head/src/tools.ts"))
	case crashing:
		files["recorded/replay.sh"] = fake.Text("exit 1\n")
	case breaking:
		files["src/tools.ts"] = fake.Text(strings.Replace(w.sampleFile("base/src/tools.ts"), `"add_note"`, `"create_note"`, 1))
	case harmless:
	}
	w.contents[w.push(p.Repo, fake.Push{Branch: branch, Onto: p.root, Message: "Change", Files: files})] = kind
}

func (w *world) setPolicy(repo *fake.Repo, branch, servers string) (failOn string) {
	w.serial++
	failOn = pick(w, leftOut, laxGate, strictGate)
	file := fmt.Sprintf("%s# %d\ngate:\n  fail-on: %s\n", servers, w.serial, failOn)
	w.push(repo, fake.Push{Branch: branch, Message: "Policy", Files: map[string]fake.File{config.Path: fake.Text(file)}})
	return failOn
}

func (w *world) propose(p *project, base, branch string) {
	pull, err := p.Open(w.Context(), fake.NewPull{Base: base, Head: branch, Title: "Change", Fork: strings.HasPrefix(branch, "fork")})
	must(w.T, err)
	p.proposals = append(p.proposals, &proposal{Pull: pull, base: base, branch: branch})
}

func (p *project) has(base, branch string) bool {
	return slices.ContainsFunc(p.proposals, func(o *proposal) bool { return o.base == base && o.branch == branch })
}

// act has somebody do one thing, and reports false if what the dice chose cannot be done.
func (w *world) act() (done bool) {
	defer w.takeStock()
	p, roll := pick(w, w.projects...), w.dice.IntN(100)
	switch {
	case roll < 15 || len(p.proposals) == 0:
		branch := fmt.Sprint(pick(w, "topic", "topic", "fork"), w.serial)
		w.rewrite(p, branch)
		w.propose(p, pick(w, baseBranches...), branch)
	case roll < 23:
		base := pick(w, baseBranches...)
		p.failOn[base] = w.setPolicy(p.Repo, base, w.sampleFile("base/"+config.Path))
	case roll < 25:
		p.org.failOn = w.setPolicy(p.org.defaults, "main", "")
	case roll < 27:
		w.queueBehindUnfit(p)
	default:
		return w.actOn(p, pick(w, p.proposals...), roll)
	}
	return true
}

func (w *world) actOn(p *project, pull *proposal, roll int) bool {
	ctx, otherBase := w.Context(), baseBranches[1-slices.Index(baseBranches, pull.base)]
	switch free := !p.has(otherBase, pull.branch); {
	case !pull.IsOpen():
		must(w.T, pull.Reopen(ctx))
	case roll < 45 && w.contents[pull.HeadSHA()] == breaking || roll < 30:
		w.redeclare(pull)
	case roll < 60:
		w.rewrite(p, pull.branch)
	case roll < 68 && free:
		must(w.T, pull.Retarget(ctx, otherBase))
		pull.base = otherBase
	case roll < 74 && free:
		w.propose(p, otherBase, pull.branch)
	case roll < 82:
		return pick(w, pull.Rerun, pull.RerunAll)(ctx) == nil // There is no button until the check has ended.
	case roll < 88:
		must(w.T, pull.Close(ctx))
	case pull.MergeGroup().HeadSHA != "":
		must(w.T, pull.Dequeue(ctx))
	default:
		_, err := pull.Enqueue(ctx)
		must(w.T, err)
	}
	return true
}

// redeclare adds or withdraws one of a pull request's declarations.
func (w *world) redeclare(pull *proposal) {
	if pick(w, true, false) {
		pull.titled = !pull.titled
		must(w.T, pull.SetTitle(w.Context(), map[bool]string{false: "Change", true: "feat!: Change"}[pull.titled]))
		return
	}
	change := fake.Unlabel
	if pull.labelled = !pull.labelled; pull.labelled {
		change = fake.Label
	}
	must(w.T, change(w.Context(), pull.Pull, "breaking"))
}

// fit reports whether a pull request meets the policy that its base has now.
func (w *world) fit(p *project, pull *proposal) bool {
	failOn := p.failOn[pull.base]
	if failOn == leftOut {
		failOn = p.org.failOn
	}
	kind := w.contents[pull.HeadSHA()]
	return kind == harmless || kind == flawed && failOn == laxGate || kind == breaking && (pull.labelled || pull.titled)
}

// fitAhead reports whether all that is ahead of a queued pull request is fit, since its group holds that too.
func (w *world) fitAhead(p *project, pull *proposal) bool {
	i := slices.IndexFunc(p.proposals, func(o *proposal) bool { return o.MergeGroup().HeadSHA == pull.MergeGroup().BaseSHA })
	return i < 0 || w.fit(p, p.proposals[i]) && w.fitAhead(p, p.proposals[i])
}

// queueBehindUnfit has a harmless pull request queued behind a flawed one, which the dice may take long to do.
func (w *world) queueBehindUnfit(p *project) {
	defer w.takeStock()
	for _, kind := range []content{flawed, harmless} {
		branch := fmt.Sprint("queued", w.serial)
		w.write(p, branch, kind)
		w.propose(p, "main", branch)
		_, err := p.proposals[len(p.proposals)-1].Enqueue(w.Context())
		must(w.T, err)
	}
}

// eachLiveHead visits the head of each open pull request and merge group.
func (w *world) eachLiveHead(visit func(h head, fit bool)) {
	for _, p := range w.projects {
		for _, pull := range p.proposals {
			if !pull.IsOpen() {
				continue
			}
			visit(head{p, pull.HeadSHA()}, w.fit(p, pull))
			if group := pull.MergeGroup().HeadSHA; group != "" {
				fitAhead := w.fitAhead(p, pull)
				if !fitAhead && w.fit(p, pull) {
					w.behindUnfit[group] = true
				}
				visit(head{p, group}, fitAhead && w.fit(p, pull))
			}
		}
	}
}

func (w *world) takeStock() {
	w.eachLiveHead(func(h head, fit bool) { w.heads[h] = w.heads[h] || fit })
}

// conclusions gives what each live head's newest check must say: the worst of its pull requests.
func (w *world) conclusions() map[head]string {
	passing, failing := map[head]string{}, map[head]string{}
	w.eachLiveHead(func(h head, fit bool) {
		if passing[h] = "success"; !fit {
			failing[h] = "failure"
		}
	})
	maps.Copy(passing, failing)
	return passing
}
