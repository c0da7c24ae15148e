package mcp

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// maxProvoked bounds what is kept for a probe of a server that never stops talking.
const maxProvoked = 200

// traffic is what the server sent of its own accord.
type traffic struct {
	// requests and notifications hold the methods of ordinary traffic, and ids those of its requests.
	requests, notifications, ids words
	batch                        bool
	// provoked holds the messages that came during probes, for the probe that wants them.
	provoked []*jsontree.Value
}

// words is a set. The limit on a server's output bounds it.
type words map[string]bool

// remember adds a word, and reports whether it was there already.
func (w *words) remember(word string) bool {
	if *w == nil {
		*w = words{}
	}
	known := (*w)[word]
	(*w)[word] = true
	return known
}

func (w *words) sorted() []string { return slices.Sorted(maps.Keys(*w)) }

func isNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// overhear takes note of a request or a notification from the server.
func (s *session) overhear(message *jsontree.Value) {
	method, id := message.Get("method").Text(), message.Get("id")
	switch {
	case s.provoking.Load():
		if len(s.heard.provoked) < maxProvoked {
			s.heard.provoked = append(s.heard.provoked, message)
		}
	case id == nil || isNotification(method):
		s.heard.notifications.remember(method)
		if id != nil {
			s.notice(lapse.NotificationWithID, method)
		}
		if method == "notifications/message" && holdsSecret(message.Get("params")) {
			s.notice(lapse.LogSecret, "")
		}
	default:
		s.heard.requests.remember(method)
		if reused := s.heard.ids.remember(id.Canonical()); reused || !id.IsString() && !isInteger(id) {
			s.notice(lapse.RequestID, method)
		}
		if !s.opened && method != "ping" {
			s.notice(lapse.EarlyRequest, method)
		}
	}
}

// judgeTraffic holds what was overheard against what was negotiated.
func (s *session) judgeTraffic(version string, capabilities *jsontree.Value) {
	found := func(kind audit.LapseKind, subject string) { s.record(kind, subject, audit.Answer{}) }
	if s.heard.batch && version != revision.Streamable {
		found(lapse.NotNegotiated, "a batch")
	}
	for _, method := range s.heard.requests.sorted() {
		found(lapse.StatelessRequest, method)
		if method == "elicitation/create" && version < revision.Titles {
			found(lapse.NotNegotiated, method)
		}
	}
	for _, method := range s.heard.notifications.sorted() {
		list, announcesChange := strings.CutSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed")
		switch {
		case method == "notifications/progress":
			found(lapse.ProgressUnasked, "")
		case s.meta != nil:
			found(lapse.NotificationUnasked, method)
		case method == "notifications/message" && !capabilities.Get("logging").IsSet():
			found(lapse.LogUndeclared, "")
		case announcesChange && !capabilities.Get(list, "listChanged").IsTrue(),
			method == "notifications/resources/updated" && !capabilities.Get("resources", "subscribe").IsTrue():
			found(lapse.NotNegotiated, method)
		}
	}
}

// inspectReply checks a reply's envelope. That of a probe counts too: it is how the server writes any error.
func (s *session) inspectReply(message *jsontree.Value, r reply) {
	method, expected := s.pending[r.id]
	switch {
	case !expected && message.Get("id").IsSet():
		s.notice(lapse.StrayReply, "")
		return
	case !expected:
		s.notice(lapse.NotificationAnswered, "")
		return
	case method == "server/discover" && !s.opened && r.failure != nil, method == batchMethod:
		return // A server may refuse in any way what it cannot even read.
	}
	found := func(kind audit.LapseKind) { s.record(kind, "", audit.Answer{}) }
	// An HTTP error may come from a layer that never read the id.
	if string(message.Get("id").Raw()) != strconv.Itoa(r.id) && r.status < http.StatusBadRequest {
		found(lapse.ReplyID)
	}
	if (message.Get("result") == nil) == (message.Get("error") == nil) {
		found(lapse.ResultAndError)
	}
	if r.failure == nil {
		return
	}
	if !isInteger(r.failure.Get("code")) || !r.failure.Get("message").IsString() {
		found(lapse.ErrorMalformed)
	}
	switch code := r.code(); {
	case code == -32002, -32099 <= code && code < unsupportedVersion:
		s.record(lapse.ForbiddenCode, strconv.Itoa(code), audit.Answer{Code: code})
	case -32768 <= code && code <= -32000 && !isDefinedCode(code):
		s.record(lapse.DiscouragedCode, strconv.Itoa(code), audit.Answer{Code: code})
	}
}

func isDefinedCode(code int) bool {
	return code == -32700 || -32603 <= code && code <= -32600 || unsupportedVersion <= code && code <= headerMismatch
}

// isInteger goes by value, as JSON Schema does: 1.0 is one.
func isInteger(value *jsontree.Value) bool {
	number, err := strconv.ParseFloat(string(value.Raw()), 64)
	return err == nil && number == float64(int64(number))
}

func holdsSecret(value *jsontree.Value) bool {
	_, texts := secret.InspectJSON(value.Raw())
	return slices.ContainsFunc(texts, func(t secret.Text) bool { return t.Masks.Secrets() != nil })
}
