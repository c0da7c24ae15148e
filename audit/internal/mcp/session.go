package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

const (
	maxNoiseLines     = 50
	maxNoiseLineRunes = 500
	methodNotFound    = "-32601"
)

// session is the JSON-RPC exchange with one instance of the server.
type session struct {
	transport Transport
	log       *text.Tail
	// meta goes with every request of the stateless era, and is nil in the other.
	meta   *requestMeta
	lastID int
	// noise holds one line for each of noiseShapes, so that one statement in a loop cannot fill it.
	noise, noiseShapes []string
	// opened is set once the handshake is over.
	opened bool
	// stale holds the lists that may have changed since they were asked for.
	stale map[audit.Kind]bool
}

// reply is the server's answer to one of our requests.
type reply struct {
	id     int
	result *jsontree.Value
	// failure is the JSON-RPC error, if there is one.
	failure *jsontree.Value
}

func (r reply) code() string { return string(r.failure.Get("code").Raw()) }

// refusal describes the reply's error for a message.
func (r reply) refusal() string {
	if !r.failure.Get("message").HasText() {
		return "error " + text.Quote(r.failure.Canonical())
	}
	return "error " + text.Quote(strings.Trim(r.code(), `"`)+" "+r.failure.Get("message").Text())
}

type outgoing struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  params          `json:"params,omitzero"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// params has the parameters of every request that this client makes.
type params struct {
	ProtocolVersion string          `json:"protocolVersion,omitempty"`
	Capabilities    json.RawMessage `json:"capabilities,omitempty"`
	ClientInfo      json.RawMessage `json:"clientInfo,omitempty"`
	Cursor          json.RawMessage `json:"cursor,omitempty"`
	Meta            *requestMeta    `json:"_meta,omitempty"`
}

func (s *session) write(ctx context.Context, message outgoing) error {
	message.JSONRPC = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.transport.Send(ctx, line)
}

// request sends a request and gives its id.
func (s *session) request(ctx context.Context, method string, p params) (int, error) {
	s.lastID++
	return s.lastID, s.write(ctx, outgoing{ID: json.RawMessage(strconv.Itoa(s.lastID)), Method: method, Params: p})
}

func (s *session) call(ctx context.Context, method string, p params) (reply, error) {
	id, err := s.request(ctx, method, p)
	if err != nil {
		return reply{}, err
	}
	return s.await(ctx, id)
}

// await reads until a reply to one of ids comes, and deals with all that comes before it.
func (s *session) await(ctx context.Context, ids ...int) (reply, error) {
	for {
		line, err := s.transport.Receive(ctx)
		if err != nil {
			return reply{}, err
		}
		messages, err := s.decode(line)
		if err != nil {
			return reply{}, err
		}
		var found *reply
		for _, message := range messages {
			if message.Get("method") != nil {
				if err := s.serve(ctx, message); err != nil {
					return reply{}, err
				}
			} else if r := s.replyOf(message, ids[0]); found == nil && slices.Contains(ids, r.id) {
				found = &r
			}
		}
		if found != nil {
			return *found, nil
		}
	}
}

// replyOf takes an error that names no request to be about the oldest, but only during the
// handshake: later it is a catch-all handler's answer to a notification.
func (s *session) replyOf(message *jsontree.Value, oldest int) reply {
	r := reply{result: message.Get("result")}
	if message.Get("error").IsSet() {
		r.failure = message.Get("error")
	}
	id := message.Get("id")
	r.id, _ = strconv.Atoi(strings.Trim(string(id.Raw()), `"`)) // Our ids start at 1, so 0 matches none.
	if !id.IsSet() && r.failure != nil && !s.opened {
		r.id = oldest
	}
	return r
}

// decode gives the messages on a line and records the rest as noise. So that the audit can go on,
// it also gives a reply that lacks "jsonrpc", or that follows text without a line end of its own.
func (s *session) decode(line []byte) ([]*jsontree.Value, error) {
	value, err := jsontree.Parse(line)
	if errors.Is(err, jsontree.ErrTooLarge) {
		return nil, fmt.Errorf("sent %w", err)
	}
	if isMessage(value) {
		return []*jsontree.Value{value}, nil
	}
	if batch := value.Items(); len(batch) > 0 && !slices.ContainsFunc(batch, func(v *jsontree.Value) bool { return !isMessage(v) }) {
		return batch, nil
	}
	if value.Get("id") != nil && (value.Get("result") != nil || value.Get("error") != nil) {
		s.recordNoise(line)
		return []*jsontree.Value{value}, nil
	}
	if start := bytes.Index(line, []byte(`{"`)); start > 0 {
		if glued := jsontree.Lenient(line[start:]); isMessage(glued) {
			s.recordNoise(line[:start])
			return []*jsontree.Value{glued}, nil
		}
	}
	s.recordNoise(line)
	return nil, nil
}

func isMessage(value *jsontree.Value) bool {
	return value.Get("jsonrpc").Text() == "2.0" &&
		(value.Get("method").IsString() || value.Get("result") != nil || value.Get("error") != nil)
}

func (s *session) recordNoise(line []byte) {
	noise := strings.ToValidUTF8(text.Shorten(string(line), maxNoiseLineRunes), "\uFFFD")
	_, _ = fmt.Fprintln(s.log, noise)
	if len(s.noise) == maxNoiseLines {
		return
	}
	if shape := text.WithoutVaryingParts(noise); !slices.Contains(s.noiseShapes, shape) {
		s.noise, s.noiseShapes = append(s.noise, noise), append(s.noiseShapes, shape)
	}
}

// serve deals with a request or a notification from the server.
func (s *session) serve(ctx context.Context, message *jsontree.Value) error {
	answer := outgoing{ID: message.Get("id").Raw()}
	switch message.Get("method").Text() {
	case "notifications/tools/list_changed":
		s.stale[audit.KindTool] = true
	case "notifications/prompts/list_changed":
		s.stale[audit.KindPrompt] = true
	case "notifications/resources/list_changed":
		s.stale[audit.KindResource], s.stale[audit.KindTemplate] = true, true
	case "ping":
		answer.Result = json.RawMessage(`{}`)
	case "roots/list":
		answer.Result = json.RawMessage(`{"roots":[]}`)
		s.stale[audit.KindTool] = true // Some servers add tools once they know the roots.
	case "sampling/createMessage", "elicitation/create":
		answer.Error = json.RawMessage(`{"code":-1,"message":"This client only audits the server, and declines."}`)
	}
	if !message.Get("id").IsSet() {
		return nil
	}
	if answer.Result == nil && answer.Error == nil {
		answer.Error = json.RawMessage(`{"code":` + methodNotFound + `,"message":"Method not found"}`)
	}
	return s.write(ctx, answer)
}

// close ends the instance. What it prints on its way out is noise like any other.
func (s *session) close() {
	for _, line := range s.transport.Close() {
		_, _ = s.decode(line) // Only the noise is of interest now.
	}
}
