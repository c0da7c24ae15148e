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
	// Injected marks an answer that a test asked for, or that is no fault of the client.
	Injected bool
	// Permissions are those of the installation token that was sent, and zero if no live one was.
	Permissions Permissions
}

// Requests lists every request in the order answered.
func (g *GitHub) Requests() []Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.requests)
}

// Refusals lists the requests that got a 4xx on their own merits, not from [Faults].
func (g *GitHub) Refusals() []Request {
	return filter(g.Requests(), func(r Request) bool { return r.Status/100 == 4 && !r.Injected })
}

// record runs before the answer is sent, so a client that has its answer finds it listed.
func (g *GitHub) record(req *http.Request, sent token, status int, err error) {
	entry := Request{Method: req.Method, Path: req.URL.Path, Status: status, Permissions: sent.Permissions}
	if err != nil {
		entry.Message, entry.Injected = err.Error(), asAPIError(err).injected
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests = append(g.requests, entry)
}
