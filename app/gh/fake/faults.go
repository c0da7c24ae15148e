package fake

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
)

// Fault makes matching REST or git requests fail.
type Fault struct {
	// Method is the HTTP method to match. Empty matches all.
	Method string
	// Path is a regular expression searched for in [Request.Path], such as
	// `/check-runs/\d+$`. Empty matches all.
	Path string
	// Status is the answer: 500 if zero.
	Status int
	// Message is the error text: the status's name if empty.
	Message string
	// Header is set on the answer.
	Header http.Header
	// Times is how many requests fail: one if zero, all if negative.
	Times int
	// AfterEffect carries the request out first, like a write whose answer is
	// lost. A request that is refused gets its refusal instead.
	AfterEffect bool
}

type armedFault struct {
	Fault
	path *regexp.Regexp
}

// Inject arms a fault. Where several match, the oldest is used up first.
// It panics if fault.Path is not a regular expression.
func (g *GitHub) Inject(fault Fault) {
	fault.Status = cmp.Or(fault.Status, http.StatusInternalServerError)
	fault.Message = cmp.Or(fault.Message, http.StatusText(fault.Status))
	fault.Times = cmp.Or(fault.Times, 1)
	fault.Header = fault.Header.Clone()
	armed := &armedFault{fault, regexp.MustCompile(fault.Path)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults = append(g.faults, armed)
}

// withFaults runs effect, unless a fault takes its place.
func (g *GitHub) withFaults(req *http.Request, header http.Header, effect func() error) error {
	fault, found := g.takeFault(req)
	if !found {
		return effect()
	}
	if fault.AfterEffect {
		if err := effect(); err != nil {
			return err
		}
	}
	for name, values := range fault.Header {
		header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	return &apiError{status: fault.Status, message: fault.Message, injected: true}
}

func (g *GitHub) takeFault(req *http.Request) (Fault, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	armed := find(g.faults, func(f *armedFault) bool {
		return f.Times != 0 && (f.Method == "" || f.Method == req.Method) && f.path.MatchString(req.URL.Path)
	})
	if armed == nil {
		return Fault{}, false
	}
	if armed.Times > 0 {
		armed.Times--
	}
	return armed.Fault, true
}
