package fake_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func (w *world) tokenOf(t *testing.T, in *fake.Installation) string {
	t.Helper()
	return "token " + got(w.asApp.Apps.CreateInstallationToken(t.Context(), in.ID, nil)).GetToken()
}

func TestInstallations(t *testing.T) {
	t.Parallel()
	w, inbox := newCheckedWorld(t)
	ctx := t.Context()
	newRepo := func(name string, public bool) *fake.Repo {
		return must(w.NewRepo(ctx, fake.RepoOptions{Owner: "ann", Name: name, Public: public, DefaultBranch: "trunk"}))
	}
	chosen, removed, private, public := newRepo("chosen", false), newRepo("removed", false), newRepo(".github", false), newRepo("site", true)
	must(public.Push(ctx, fake.Push{Branch: "trunk", Files: oneFile("a", "a")}))

	in := must(w.Install(ctx, fake.NewInstallation{Account: "ann"}))
	created := inbox.want("installation.created")[0].event.(*github.InstallationEvent)
	equal(t, "created", []string{created.Installation.GetTargetType(), created.Installation.GetRepositorySelection(), created.Repositories[0].GetFullName()},
		[]string{"Organization", "all", "ann/chosen"})
	check(t, in.RemoveRepos(ctx, private, public))
	contains(t, inbox.want("installation_repositories.removed")[0].body, `"repository_selection":"selected"`)
	equal(t, "listed", each(got(w.asApp.Apps.ListInstallations(ctx, nil)), (*github.Installation).GetID), []int64{w.App().InstallationID, in.ID})
	equal(t, "a repository's", got(w.asApp.Apps.FindRepositoryInstallation(ctx, "ann", "chosen")).GetID(), in.ID)
	_, err := w.Install(ctx, fake.NewInstallation{Account: "ANN"})
	wantError(t, err, "already")

	token := w.tokenOf(t, in)
	status := func(path string) int { return w.send(t, "GET", path, nil, "Authorization", token).status }
	equal(t, "own, private, public and another's",
		each([]string{"/repos/ann/chosen", "/repos/ann/.github", "/repos/ann/site/contents/a", repoPath}, status), []int{200, 404, 200, 404})
	equal(t, "writing outside", w.send(t, "DELETE", "/repos/ann/site/issues/comments/1", nil, "Authorization", token).status, 403)
	contains(t, w.send(t, "GET", "/installation/repositories", nil, "Authorization", token).body, `"total_count":2`)

	equal(t, "selected", status("/repos/ann/removed"), 200)
	check(t, in.RemoveRepos(ctx, removed))
	equal(t, "removed", status("/repos/ann/removed"), 404)
	check(t, in.Suspend(ctx))
	must(chosen.Push(ctx, fake.Push{Branch: "trunk", Message: "Unheard"}))
	equal(t, "suspended", status("/repos/ann/chosen"), 403)
	_, _, err = w.asApp.Apps.CreateInstallationToken(ctx, in.ID, nil)
	wantError(t, err, "403")
	check(t, in.Uninstall(ctx))
	equal(t, "uninstalled", status("/repos/ann/chosen"), 401)
	_, _, err = w.asApp.Apps.CreateInstallationToken(ctx, in.ID, nil)
	wantError(t, err, "404")
	inbox.want("installation_repositories.removed installation.suspend installation.deleted")

	again := must(w.Install(ctx, fake.NewInstallation{Account: "ann", Permissions: fake.Permissions{Metadata: fake.Read}}))
	later := newRepo("later", false)
	must(later.Push(ctx, fake.Push{Branch: "trunk", Message: "Not permitted to hear"}))
	check(t, again.AcceptPermissions(ctx))
	must(later.Push(ctx, fake.Push{Branch: "trunk", Message: "Heard"}))
	inbox.want("installation.created installation_repositories.added installation.new_permissions_accepted " + pushed)
}

// post submits a form, and follows no redirect.
func (w *world) post(t *testing.T, path string, form url.Values) answer {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL()+path, strings.NewReader(form.Encode())))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return exchange(t, http.DefaultTransport.RoundTrip, req)
}

func TestManifestFlow(t *testing.T) {
	t.Parallel()
	w, inbox := newCheckedWorld(t)
	ctx := t.Context()
	const newApp = "/organizations/initech/settings/apps/new?state=s1"
	manifest := func(key string, value any) url.Values {
		m := object{
			"name": `A "referee"`, "url": inbox.url, "redirect_url": inbox.url + "/back", "setup_url": inbox.url + "/done",
			"hook_attributes": object{"url": inbox.url}, "default_events": []string{"push"}, "default_permissions": object{"contents": "read"},
		}
		m[key] = value
		return url.Values{"manifest": {string(must(json.Marshal(m)))}}
	}
	valid := manifest("public", false)
	contains(t, w.post(t, newApp, valid).body, "reachable over the public Internet")
	w.AllowLoopbackWebhook()
	for problem, form := range map[string]url.Values{
		`"url"`:        manifest("url", ""),
		"merge_group":  manifest("default_events", []string{"merge_group"}),
		"installation": manifest("default_events", []string{"installation"}),
		`"owner"`:      manifest("default_permissions", object{"contents": "owner"}),
	} {
		w.post(t, newApp, form)
		w.wantLast(t, 422, problem)
	}
	contains(t, w.post(t, newApp, valid).body, `value="A &#34;referee&#34;"`)

	valid.Set("name", "Initech Referee")
	back := must(url.Parse(w.post(t, newApp, valid).header.Get("Location")))
	equal(t, "redirect", []string{back.Path, back.Query().Get("state")}, []string{"/back", "s1"})
	anonymous := newClient(w.GitHub, http.DefaultTransport)
	config := got(anonymous.Apps.CompleteAppManifest(ctx, back.Query().Get("code")))
	equal(t, "credentials", []string{config.GetSlug(), config.GetPEM(), config.GetWebhookSecret(), config.Owner.GetLogin()},
		[]string{"initech-referee", string(w.App().PrivateKeyPEM), w.App().WebhookSecret, "initech"})
	_, _, err := anonymous.Apps.CompleteAppManifest(ctx, back.Query().Get("code"))
	wantError(t, err, "404")
	equal(t, "permissions", got(w.asApp.Apps.Get(ctx, "")).Permissions, &github.InstallationPermissions{Contents: new("read"), Metadata: new("read")})
	equal(t, "hook", got(w.asApp.Apps.GetHookConfig(ctx)).GetURL(), inbox.url)
	w.WaitDeliveries()

	const install = "/apps/initech-referee/installations/new"
	contains(t, do(t, must(http.NewRequestWithContext(ctx, http.MethodGet, w.URL()+install, nil))).body, `id="install-initech"`)
	equal(t, "a private App elsewhere", w.post(t, install, url.Values{"account": {"ann"}}).status, 422)
	contains(t, w.post(t, install, url.Values{"account": {"initech"}}).header.Get("Location"), "/done?installation_id=")
	w.openPull(t, 10) // not subscribed to
	inbox.want("ping installation.created")
}
