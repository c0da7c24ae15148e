package egress

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Outage is a registry's failure to serve a download.
type Outage struct {
	// Host has its port, unless that is 443.
	Host string
	// Answer completes a sentence about the registry, as in "refused the connection". It quotes nothing that the registry or the command sent.
	Answer string
}

func (o *Outage) Error() string { return "the package registry " + o.Host + " " + o.Answer }

// The answers that are not a status.
const (
	AnswerRefused     = "refused the connection"
	AnswerNoName      = "could not be looked up in DNS"
	AnswerTimeout     = "did not answer in time"
	AnswerBrokeOff    = "broke off the connection"
	AnswerUnreachable = "could not be reached"
)

// StatusAnswer returns the Answer for a status that says that a server is down
// or overloaded, and "" for any other.
func StatusAnswer(status int) string {
	// Mirrors answer 501 for the parts of a protocol that they leave out.
	if status == http.StatusTooManyRequests || (status >= 500 && status != http.StatusNotImplemented) {
		return strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))
	}
	return ""
}

// upstreamRefusal is the status with which the host's own proxy refused a tunnel.
type upstreamRefusal int

func (e upstreamRefusal) Error() string {
	return fmt.Sprintf("the host's own proxy answered %d %s", int(e), http.StatusText(int(e)))
}

var errBadUpstream = errors.New("the host's HTTPS_PROXY or HTTP_PROXY is not a valid URL")

// errorAnswer returns the Answer for a request that got none. It leaves out the
// addresses of the host's resolver and proxy, since the text reaches the payload.
func errorAnswer(err error) string {
	redirect, badRedirect := errors.AsType[redirectError](err)
	refusal, refusedUpstream := errors.AsType[upstreamRefusal](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case badRedirect:
		return string(redirect)
	case errors.Is(err, errNotPublic):
		return "resolves to a private address, and is not in REFEREE_REGISTRIES"
	case errors.Is(err, errBadUpstream):
		return "could not be reached, as " + errBadUpstream.Error()
	case refusedUpstream:
		return "could not be reached, as " + refusal.Error()
	case isOperation && operation.Op == "proxyconnect":
		return "could not be reached, as the host's own proxy is down"
	case unresolved:
		return AnswerNoName
	case unverified:
		return "has a certificate that this host cannot verify (REFEREE_CA_BUNDLE adds authorities)"
	case errors.Is(err, syscall.ECONNREFUSED):
		return AnswerRefused
	case isNetwork && timeout.Timeout():
		return AnswerTimeout
	case isOperation && operation.Op == "dial":
		return AnswerUnreachable
	default:
		return AnswerBrokeOff
	}
}

// maxFailures bounds what a command can make the proxy remember.
const maxFailures = 1024

// failures holds the downloads whose last try failed. One that a client tried
// again with success did no harm.
type failures struct {
	mu    sync.Mutex
	byURL map[[sha256.Size]byte]failure
	count int
}

type failure struct {
	Outage
	order int
	// gaveUp is set if the client ended the download, after the registry had been silent for this long.
	gaveUp time.Duration
}

// set records how a download ended. An empty Answer is a success.
func (f *failures) set(url string, outcome failure) {
	key := sha256.Sum256([]byte(url))
	f.mu.Lock()
	defer f.mu.Unlock()
	earlier, known := f.byURL[key]
	switch {
	case outcome.Answer == "":
		delete(f.byURL, key)
	case known && outcome.gaveUp > 0 && (earlier.gaveUp == 0 || earlier.gaveUp > outcome.gaveUp):
		// A retry that was cut short says less than the try before it.
	case known || len(f.byURL) < maxFailures:
		f.count++
		outcome.order = f.count
		f.byURL[key] = outcome
	}
}

// Outage returns the earliest download that a registry failed to serve, or nil.
// One that the client gave up counts if the registry had been silent for as long
// as silenceLimit. The answer is complete after Close.
func (p *Proxy) Outage(silenceLimit time.Duration) *Outage {
	p.failures.mu.Lock()
	defer p.failures.mu.Unlock()
	var first *failure
	for _, f := range p.failures.byURL {
		if (f.gaveUp == 0 || f.gaveUp >= silenceLimit) && (first == nil || f.order < first.order) {
			first = &f
		}
	}
	if first == nil {
		return nil
	}
	return &first.Outage
}

// observe makes a download, and records whether the registry served all of it.
func (p *Proxy) observe(r *http.Request, download func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	url, host := r.URL.String(), strings.TrimSuffix(string(addressOf(r.URL)), ":443")
	failed := func(err error, waitingSince time.Time) {
		outcome := failure{Outage: Outage{host, errorAnswer(err)}}
		if r.Context().Err() != nil {
			outcome.Answer, outcome.gaveUp = AnswerTimeout, max(1, time.Since(waitingSince))
		}
		p.failures.set(url, outcome)
	}
	began := time.Now()
	response, err := download(r)
	if err != nil {
		failed(err, began)
		return nil, err
	}
	answer := StatusAnswer(response.StatusCode)
	if p.failures.set(url, failure{Outage: Outage{host, answer}}); answer == "" {
		response.Body = observedBody{response.Body, failed}
	}
	return response, nil
}

type observedBody struct {
	io.ReadCloser
	failed func(err error, waitingSince time.Time)
}

func (b observedBody) Read(p []byte) (int, error) {
	began := time.Now()
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		b.failed(err, began)
	}
	return n, err
}

// Probe asks a registry for one URL, and returns nil if it is up. It is for
// commands that do not go through a Proxy.
func Probe(ctx context.Context, policy Policy, url string) *Outage {
	ctx, cancel := context.WithTimeout(ctx, SilenceLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil
	}
	p := newProxy(hostNetwork, policy)
	defer p.closeIdleConnections()
	if response, err := p.observe(request, p.send); err == nil {
		response.Body.Close()
	}
	return p.Outage(SilenceLimit / 2)
}

// SilenceLimit is how long a registry that is up may be silent. It is below the
// shortest timeout among the clients, which is pip's 15 seconds.
const SilenceLimit = 10 * time.Second
