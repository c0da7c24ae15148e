package mcp

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
)

const (
	// foreignOrigin is only ever a header's value. The name is reserved, so no server can trust it.
	foreignOrigin = "https://mcp-referee.invalid"
	// shortestSessionID is the fewest characters that can hold 64 bits in Base64.
	shortestSessionID = 11
)

// trial is what came of an HTTP request outside the session's flow.
type trial struct {
	outcome
	header http.Header
	// events reads the rest of a stream, until the trial is closed.
	events *eventReader
	// primed is set if the stream opened with an event that has an id and no data.
	primed bool
	close  func()
}

// served goes by the status, since the reply of a stream that must be resumed is not read.
func (t trial) served() bool { return isSuccess(t.Status) && t.failure == nil }

// open sends a request, and reads the response to a POST as far as its reply.
func (p *prober) open(ctx context.Context, request *http.Request) trial {
	if p.down {
		return trial{close: func() {}}
	}
	waiting, cancel := context.WithTimeout(ctx, p.patience)
	response, err := p.web.do(request.WithContext(waiting)) //nolint:bodyclose // The trial closes it.
	if err != nil {
		return trial{outcome: p.conclude(ctx, reply{fault: err}), close: cancel}
	}
	t := trial{header: response.Header, close: func() { _ = response.Body.Close(); cancel() }}
	var message *jsontree.Value
	if request.Method == http.MethodPost {
		message = t.readReply(response)
	}
	t.outcome = p.conclude(ctx, newReply(message, response.StatusCode))
	return t
}

func (t *trial) readReply(response *http.Response) *jsontree.Value {
	if !isEventStream(response) {
		body, _ := readBody(response) // What cannot be read holds no reply.
		f, _ := parseFrame(body)
		return f.reply()
	}
	t.events = newEventReader(response.Body)
	for first := true; ; first = false {
		e, err := t.events.next()
		if err != nil {
			return nil
		}
		t.primed = t.primed || first && e.id != "" && !e.isMessage()
		if f, _ := parseFrame(e.data); f.reply() != nil {
			return f.reply()
		}
	}
}

func (p *prober) try(ctx context.Context, request *http.Request) trial {
	t := p.open(ctx, request)
	t.close()
	return t
}

// newPost is a request on Streamable HTTP, whose headers a probe may change.
func (p *prober) newPost(ctx context.Context, method string, with params) *http.Request {
	_, message := p.compose(method, with)
	return p.web.streamable().newRequest(ctx, http.MethodPost, message)
}

// tryPost sets the given headers, leaves out those that are empty, and ends any session that this opens.
func (p *prober) tryPost(ctx context.Context, method string, with params, headers map[string]string) trial {
	request := p.newPost(ctx, method, with)
	for name, value := range headers {
		if request.Header.Set(name, value); value == "" {
			request.Header.Del(name)
		}
	}
	t := p.try(ctx, request)
	if session := t.header.Get(sessionHeader); session != "" {
		p.web.streamable().noteStray(session, t.Status)
	}
	return t
}

// resend repeats a request that is known to work, with other headers.
type resend func(headers map[string]string) trial

// probeWeb does the probes that are about HTTP. It may end the session.
func (p *prober) probeWeb(ctx context.Context, statelessOnly bool) {
	first, listed := p.firstPage()
	if p.web.streamable() == nil {
		p.judgeOrigin(p.connectFrom(ctx, foreignOrigin))
		return
	}
	method := listMethod(first.kind)
	if !listed || !p.probeStream(ctx, method) {
		return
	}
	with := func(headers map[string]string) trial { return p.tryPost(ctx, method, params{Meta: p.meta}, headers) }
	p.judgeOrigin(with(map[string]string{"Origin": foreignOrigin}).outcome)
	p.probeAuthorization(ctx, with)
	if p.meta == nil {
		p.probeSession(ctx, with)
		return
	}
	p.probeHeaders(with, statelessOnly)
	if statelessOnly {
		p.probeLegacyHTTP(ctx, with)
	}
}

// probeStream looks at how an ordinary request is answered, and reports whether it is.
func (p *prober) probeStream(ctx context.Context, method string) bool {
	t := p.open(ctx, p.newPost(ctx, method, params{Meta: p.meta}))
	defer t.close()
	if !t.succeeded() || t.events == nil {
		return isSuccess(t.Status)
	}
	if !t.primed {
		p.record(lapse.StreamUnprimed, "", audit.Answer{})
	}
	if t.header.Get("X-Accel-Buffering") != "no" {
		p.record(lapse.StreamBuffered, "", audit.Answer{})
	}
	hangUp := time.AfterFunc(p.grace, t.close)
	for err := error(nil); err == nil; {
		_, err = t.events.next()
	}
	if !hangUp.Stop() {
		p.record(lapse.StreamLeftOpen, "", audit.Answer{})
	}
	return true
}

// connectFrom opens a second stream or socket, as a page of the given origin would.
func (p *prober) connectFrom(ctx context.Context, origin string) outcome {
	request := p.web.newRequest(ctx, http.MethodGet, p.web.url, nil)
	if p.web.kind() == audit.TransportSSE {
		request.Header.Set("Origin", origin)
		return p.try(ctx, request).outcome
	}
	if p.down {
		return outcome{}
	}
	waiting, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	header := p.web.header.Clone()
	header.Set("Origin", origin)
	conn, status, err := p.web.dialSocket(waiting, header)
	if _, refused := errors.AsType[*httpFault](err); err == nil {
		_ = conn.CloseNow()
	} else if !refused {
		return outcome{}
	}
	return outcome{Answer: audit.Answer{Status: status}}
}

func (p *prober) judgeOrigin(got outcome) {
	// A server that drops the connection has refused it, if rudely.
	if got.Status == 0 {
		return
	}
	if got.Status < http.StatusMultipleChoices && got.failure == nil {
		p.record(lapse.OriginAccepted, "", audit.Answer{})
	} else if p.web.streamable() != nil {
		p.require(got.Status == http.StatusForbidden, lapse.OriginStatus, "", got)
	}
}

func (p *prober) probeSession(ctx context.Context, with resend) {
	if p.binds(lapse.VersionHeader) {
		got := with(map[string]string{versionHeader: "1999-01-01"})
		p.require(got.Status == http.StatusBadRequest, lapse.VersionHeader, "", got.outcome)
	}
	carrier := p.web.streamable()
	session, version := carrier.state()
	if session == "" {
		return
	}
	if !isVisibleASCII(session) {
		p.record(lapse.SessionIDInvalid, "", audit.Answer{})
	} else if len(session) < shortestSessionID {
		p.record(lapse.SessionIDShort, "", audit.Answer{})
	}
	got := with(map[string]string{sessionHeader: ""})
	p.require(got.served() || got.Status == http.StatusBadRequest, lapse.SessionMissing, "", got.outcome)

	ending, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	if carrier.endSession(ending, session) {
		got = with(nil)
		p.require(got.Status == http.StatusNotFound, lapse.SessionEnded, "", got.outcome)
		carrier.setState("", version)
	}
}

func (p *prober) probeHeaders(with resend, statelessOnly bool) {
	check := func(subject, name, value string) {
		got := with(map[string]string{name: value})
		p.require(got.is(headerMismatch, http.StatusBadRequest), lapse.HeaderMismatch, subject, got.outcome)
	}
	check("no Mcp-Method", methodHeader, "")
	check("a wrong Mcp-Method", methodHeader, "server/discover")
	// An unknown version may be refused as that, so only a request that is served shows a lapse.
	got := with(map[string]string{versionHeader: futureVersion})
	p.require(got.Status == http.StatusBadRequest, lapse.HeaderMismatch, "a wrong MCP-Protocol-Version", got.outcome)
	// To a server of both eras, a request without the header may be an old client's.
	if statelessOnly {
		check("no MCP-Protocol-Version", versionHeader, "")
	}
}

// probeLegacyHTTP sends a server that is only stateless what a client of the other era would.
func (p *prober) probeLegacyHTTP(ctx context.Context, with resend) {
	for _, verb := range []string{http.MethodGet, http.MethodDelete} {
		got := p.try(ctx, p.web.newRequest(ctx, verb, p.web.url, nil))
		p.require(got.Status == http.StatusMethodNotAllowed, lapse.LegacyVerb, verb, got.outcome)
	}
	got := with(map[string]string{sessionHeader: "mcp-referee-no-such-session", resumeHeader: "0"})
	p.require(got.succeeded(), lapse.LegacyHeader, "", got.outcome)
}
