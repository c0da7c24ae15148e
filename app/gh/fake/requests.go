package fake

import (
	"net/http"
	"slices"
)

// Request is a REST or git request that the server answered.
type Request struct {
	Method string
	// Path is as received, with /api/v3 and without the query.
	Path   string
	Status int
	// Message says why the request failed, at times in more detail than the client got.
	Message string
	// Injected marks an answer that a test asked for: a [Fault], a [Throttle] and the like.
	Injected bool
	// RepositoryIDs and Permissions are the scope of the installation token
	// that was sent, as in [Token]. Both are zero if no live one was.
	RepositoryIDs []int64
	Permissions   Permissions
}

type request struct {
	Request
	installation *Installation
}

func (r request) snapshot() Request {
	r.RepositoryIDs = slices.Clone(r.RepositoryIDs)
	return r.Request
}

// Requests lists every request in the order answered.
func (g *GitHub) Requests() []Request { return convert(g.recorded(), request.snapshot) }

// Requests lists those that came with one of the installation's live tokens.
func (in *Installation) Requests() []Request {
	return convert(filter(in.github.recorded(), func(r request) bool { return r.installation == in }), request.snapshot)
}

// recorded can be read unlocked, because the record only grows.
func (g *GitHub) recorded() []request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.requests
}

// Refusals lists the requests that got a 4xx on their own merits, not from a [Fault].
func (g *GitHub) Refusals() []Request {
	return filter(g.Requests(), func(r Request) bool { return r.Status/100 == 4 && !r.Injected })
}

// record runs before the answer is sent, so a client that has its answer finds it listed.
func (g *GitHub) record(req *http.Request, token grant, status int, err error) {
	entry := Request{
		Method: req.Method, Path: req.URL.Path, Status: status,
		RepositoryIDs: token.RepositoryIDs, Permissions: token.Permissions,
	}
	if err != nil {
		entry.Message, entry.Injected = err.Error(), asAPIError(err).injected
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests = append(g.requests, request{entry, token.installation})
}
