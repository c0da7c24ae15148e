package fake

import "net/http"

// Faults are the points at which a test can make things go wrong. Package faketest implements them,
// so that none of that is linked into the program. No method but Request may call the server.
type Faults interface {
	// Request goes around the effect of a REST or git request, and may set headers of the answer.
	Request(req *http.Request, header http.Header, effect func() error) error
	// Delivery gives what is to be attempted now that this delivery has come up.
	Delivery(Outgoing) []Outgoing
	// TokenMinted is told of each new installation token, and TokenUsed may refuse a live one.
	TokenMinted(value string)
	TokenUsed(value string) error
	// Upload gives what becomes of a new SARIF upload.
	Upload() Processing
}

// InjectedError is an answer that a test asked for, and so is none of [GitHub.Refusals].
func InjectedError(status int, message string) error {
	return &apiError{status: status, message: message, injected: true}
}

// ErrTokenTooNew refuses a token that GitHub does not know yet. Git is told that there is no such repository.
var ErrTokenTooNew = InjectedError(http.StatusUnauthorized, "Bad credentials")

func (g *GitHub) withFaults(req *http.Request, header http.Header, effect func() error) error {
	if g.options.Faults == nil {
		return effect()
	}
	return g.options.Faults.Request(req, header, effect)
}
