package fake

import "net/http"

const apiPrefix = "/api/v3"

func (g *GitHub) newRESTRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(method, path string, h handler) { mux.Handle(method+" "+apiPrefix+path, g.rest(h)) }
	repo := func(method, path string, needs permission, h handler) {
		route(method, "/repos/{owner}/{repo}"+path, asInstallation(inRepo(needs, h)))
	}
	mux.Handle("/", g.rest(func(*call) (reply, error) { return reply{}, errNotFound }))

	route("GET", "/app", asApp(getApp))
	route("POST", "/app-manifests/{code}/conversions", convertManifest)
	route("GET", "/app/hook/config", asApp(getHookConfig))
	route("GET", "/app/hook/deliveries", asApp(listDeliveries))
	route("POST", "/app/hook/deliveries/{id}/attempts", asApp(redeliver))

	route("GET", "/app/installations", asApp(listInstallations))
	route("GET", "/app/installations/{installation}", asApp(inInstallation(getInstallation)))
	route("POST", "/app/installations/{installation}/access_tokens", asApp(inInstallation(mintToken)))
	route("GET", "/repos/{owner}/{repo}/installation", asApp(getRepoInstallation))
	route("GET", "/installation/repositories", asInstallation(listInstallationRepos))
	route("DELETE", "/installation/token", asInstallation(revokeToken))

	repo("GET", "", readMetadata, getRepo)
	repo("GET", "/collaborators/{user}/permission", readMetadata, getCollaboratorPermission)
	repo("GET", "/activity", readContents, listActivity)
	repo("GET", "/git/ref/{ref...}", readContents, getRef)
	repo("GET", "/contents/{path...}", readContents, getContents)
	repo("GET", "/commits/{refAndSuffix...}", readChecks, listCheckRuns)
	repo("GET", "/compare/{basehead...}", readContents, compareCommits)

	repo("GET", "/pulls", readPulls, listPulls)
	repo("GET", "/pulls/{number}", readPulls, inPull(getPull))
	repo("GET", "/pulls/{number}/files", readPulls, inPull(listPullFiles))
	repo("GET", "/pulls/{number}/commits", readPulls, inPull(listPullCommits))
	repo("GET", "/pulls/{number}/reviews", readPulls, inPull(listReviews))
	repo("GET", "/pulls/{number}/comments", readPulls, inPull(listReviewComments))

	repo("POST", "/check-runs", writeChecks, createCheckRun)
	repo("GET", "/check-runs/{id}", readChecks, getCheckRun)
	repo("PATCH", "/check-runs/{id}", writeChecks, updateCheckRun)

	repo("GET", "/issues/{number}/comments", readPulls, inPull(listComments))
	repo("POST", "/issues/{number}/comments", writePulls, inPull(createComment))
	repo("PATCH", "/issues/comments/{id}", writePulls, editComment)
	repo("DELETE", "/issues/comments/{id}", writePulls, deleteComment)

	repo("POST", "/pulls/{number}/reviews", writePulls, inPull(createReview))
	repo("DELETE", "/pulls/{number}/reviews/{id}", writePulls, inPull(deletePendingReview))
	repo("PATCH", "/pulls/comments/{id}", writePulls, editReviewComment)
	repo("DELETE", "/pulls/comments/{id}", writePulls, deleteReviewComment)

	repo("POST", "/code-scanning/sarifs", writeAlerts, withCodeScanning(uploadSARIF))
	repo("GET", "/code-scanning/analyses", readAlerts, withCodeScanning(listAnalyses))
	repo("GET", "/code-scanning/sarifs/{id}", readAlerts, withCodeScanning(getSARIFStatus))
	return mux
}

// asApp admits the App's JWT, and no installation token.
func asApp(next handler) handler {
	return func(c *call) (reply, error) {
		if err := c.github.checkJWT(c.req); err != nil {
			return reply{}, err
		}
		return next(c)
	}
}

// asInstallation admits a live installation token, and no JWT.
func asInstallation(next handler) handler {
	return func(c *call) (reply, error) {
		if c.req.Header.Get("Authorization") == "" {
			return reply{}, unauthorized("Requires authentication")
		}
		if c.tokenErr != nil {
			return reply{}, c.tokenErr
		}
		if err := c.token.installation.spend(c.req, c.header); err != nil {
			return reply{}, err
		}
		return next(c)
	}
}

// inRepo runs next with the repository locked, if the token may use it.
func inRepo(needs permission, next handler) handler {
	return func(c *call) (reply, error) {
		c.repo = c.github.findRepo(c.req.PathValue("owner"), c.req.PathValue("repo"))
		if c.repo == nil || !c.repo.public.Load() && !c.token.reaches(c.repo) {
			return reply{}, errNotFound
		}
		if moved, isMoved := c.redirectIfRenamed(); isMoved {
			return moved, nil
		}
		c.header.Set("X-Accepted-GitHub-Permissions", needs.String())
		if !c.mayUse(needs) {
			return reply{}, errNotAccessible
		}
		var answer reply
		events, err := c.repo.change(func() (err error) {
			answer, err = next(c)
			return err
		})
		c.github.deliverLater(events...)
		return answer, err
	}
}

// mayUse lets any token read a public repository, but for its alerts.
func (c *call) mayUse(needs permission) bool {
	return c.token.reaches(c.repo) && c.token.Permissions.allow(needs) ||
		c.repo.public.Load() && needs.access == Read && needs != readAlerts
}

func inPull(next func(*call, *Pull) (reply, error)) handler {
	return func(c *call) (reply, error) {
		pull := c.repo.findPull(c.pathNumber("number"))
		if pull == nil {
			return reply{}, errNotFound
		}
		return next(c, pull)
	}
}
