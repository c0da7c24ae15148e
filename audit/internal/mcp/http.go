package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

const listenPoll = 100 * time.Millisecond

// Connect opens a connection to the server's port, wherever that is.
type Connect func(ctx context.Context) (net.Conn, error)

// streamable is the Streamable HTTP transport of both eras: a POST for each message, answered
// by one message or by a stream of events.
type streamable struct {
	process  Process
	connect  Connect
	endpoint *url.URL
	client   *http.Client

	// alive ends with the transport, and its cause says why.
	alive    context.Context
	end      context.CancelCauseFunc
	posts    sync.WaitGroup
	incoming chan []byte
	received atomic.Int64

	listening bool
	// session and version are what initialize gave, and go with every later message.
	session, version atomic.Pointer[string]
}

// HTTP speaks to a process that listens, or is about to, at endpoint. All traffic goes through
// connect, so the server cannot send the client anywhere else.
func HTTP(process Process, connect Connect, endpoint *url.URL) Transport {
	s := newStreamable(connect, endpoint)
	s.process = process
	go func() { s.end(exitReason(process)) }()
	return s
}

func newStreamable(connect Connect, endpoint *url.URL) *streamable {
	s := &streamable{connect: connect, endpoint: endpoint, incoming: make(chan []byte)}
	s.alive, s.end = context.WithCancelCause(context.Background())
	s.client = &http.Client{Transport: &http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return connect(ctx) },
		MaxResponseHeaderBytes: 64 << 10,
	}}
	return s
}

// Answers reports whether something that listens at endpoint speaks JSON-RPC there.
func Answers(ctx context.Context, connect Connect, endpoint *url.URL) bool {
	transport := newStreamable(connect, endpoint)
	defer transport.Close()
	transport.listening = true
	s := &session{transport: transport, log: &text.Tail{}, stale: map[audit.Kind]bool{}}
	answer, err := s.call(ctx, "initialize", offer())
	return err == nil && answer.code() != httpRefusal
}

func (s *streamable) Send(ctx context.Context, line []byte) error {
	if err := s.awaitListener(ctx); err != nil {
		return err
	}
	message := jsontree.Lenient(line)
	done := make(chan struct{})
	s.posts.Go(func() {
		defer close(done)
		if err := s.post(message); err != nil {
			s.end(err)
		}
	})
	if isRequest(message) {
		return nil
	}
	// A notification must arrive before the request that follows it.
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isRequest(message *jsontree.Value) bool {
	return message.Get("method") != nil && message.Get("id") != nil
}

func (s *streamable) awaitListener(ctx context.Context) error {
	for !s.listening {
		if conn, err := s.connect(ctx); err == nil {
			s.listening = true
			return conn.Close()
		}
		select {
		case <-time.After(listenPoll):
		case <-s.alive.Done():
			return context.Cause(s.alive)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *streamable) newRequest(message *jsontree.Value) (*http.Request, error) {
	request, err := http.NewRequestWithContext(s.alive, http.MethodPost, s.endpoint.String(), bytes.NewReader(message.Raw()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if version := message.Get("params", "_meta", "io.modelcontextprotocol/protocolVersion"); version != nil {
		request.Header.Set("MCP-Protocol-Version", version.Text())
		request.Header.Set("Mcp-Method", message.Get("method").Text())
	}
	for name, value := range map[string]*string{"Mcp-Session-Id": s.session.Load(), "MCP-Protocol-Version": s.version.Load()} {
		if value != nil && *value != "" {
			request.Header.Set(name, *value)
		}
	}
	return request, nil
}

func (s *streamable) post(message *jsontree.Value) error {
	request, err := s.newRequest(message)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return s.broken(err)
	}
	defer response.Body.Close()
	if !isRequest(message) {
		return nil
	}
	body := &io.LimitedReader{R: response.Body, N: maxOutputBytes - s.received.Load()}
	defer func(allowed int64) { s.received.Add(allowed - body.N) }(body.N)
	if response.StatusCode/100 != 2 {
		return s.refused(message, response.StatusCode, body)
	}
	opens := message.Get("method").Text() == "initialize"
	if opens {
		s.session.Store(new(response.Header.Get("Mcp-Session-Id")))
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	for payload := range payloads(body, mediaType == "text/event-stream") {
		value, err := jsontree.Parse(payload)
		if errors.Is(err, jsontree.ErrTooLarge) {
			return fmt.Errorf("sent %w", err)
		} else if !isMessage(value) {
			return fmt.Errorf("answered with %s instead of a JSON-RPC message", text.Quote(string(payload)))
		}
		isReply := value.Get("method") == nil
		if isReply && opens {
			s.version.Store(new(value.Get("result", "protocolVersion").Text()))
		}
		if s.deliver(payload); isReply {
			return nil
		}
	}
	return fmt.Errorf("ended its answer without a reply, or sent more than %d MiB in one", maxMessageBytes>>20)
}

// broken prefers the exit of the process, which follows at once, to the reset that it causes.
func (s *streamable) broken(err error) error {
	select {
	case <-s.alive.Done():
	case <-time.After(exitGrace):
	}
	return fmt.Errorf("dropped the connection (%s)", text.Quote(err.Error()))
}

// httpRefusal is the code of an error that stands for an HTTP status without a JSON-RPC body.
const httpRefusal = `"HTTP"`

// refused passes an error status on as the reply to its request, whatever id the body gives.
func (s *streamable) refused(message *jsontree.Value, status int, body io.Reader) error {
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status >= 500 {
		return fmt.Errorf("answered HTTP status %d", status)
	}
	content, _ := io.ReadAll(io.LimitReader(body, maxMessageBytes))
	failure := fmt.Sprintf(`{"code":%s,"message":"status %d"}`, httpRefusal, status)
	if value := jsontree.Lenient(content); isMessage(value) {
		failure = cmp.Or(string(value.Get("error").Raw()), failure)
	}
	s.deliver(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, message.Get("id").Raw(), failure))
	return nil
}

func (s *streamable) deliver(message []byte) {
	select {
	case s.incoming <- message:
	case <-s.alive.Done():
	}
}

// payloads yields the whole body or, for a stream of server-sent events, the data of each message.
func payloads(body io.Reader, isStream bool) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		if !isStream {
			if content, _ := io.ReadAll(io.LimitReader(body, maxMessageBytes+1)); len(content) > 0 && len(content) <= maxMessageBytes {
				yield(content)
			}
			return
		}
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxMessageBytes)
		var data []byte
		event := ""
		for lines.Scan() && len(data) <= maxMessageBytes {
			field, value, _ := strings.Cut(lines.Text(), ":")
			switch {
			case field == "data":
				data = append(append(data, strings.TrimPrefix(value, " ")...), '\n')
			case field == "event":
				event = strings.TrimSpace(value)
			case lines.Text() == "":
				if len(bytes.TrimSpace(data)) > 0 && cmp.Or(event, "message") == "message" && !yield(data) {
					return
				}
				data, event = nil, ""
			}
		}
	}
}

func (s *streamable) Receive(ctx context.Context) ([]byte, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.alive.Done():
		return nil, context.Cause(s.alive)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *streamable) Close() [][]byte {
	s.end(errors.New("was closed"))
	s.posts.Wait()
	s.client.CloseIdleConnections()
	if s.process != nil {
		_ = s.process.Close()
	}
	return nil
}
