package mcp

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// maxDuringProbes bounds what is kept for a probe of a server that never stops talking.
const maxDuringProbes = 200

// traffic is what the server sent of its own accord.
type traffic struct {
	// requests and notifications hold the methods of ordinary traffic, and ids those of its requests.
	// The limit on a server's output bounds them.
	requests, notifications, ids map[string]bool
	batch                        bool
	// duringProbes holds the messages that came during probes, for the probe that wants them.
	duringProbes []*jsontree.Value
}

func isNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// recordTraffic takes note of a request or a notification from the server.
func (s *session) recordTraffic(message *jsontree.Value) {
	method, id := message.Get("method").Text(), message.Get("id")
	switch {
	case s.probing.Load():
		if len(s.traffic.duringProbes) < maxDuringProbes {
			s.traffic.duringProbes = append(s.traffic.duringProbes, message)
		}
	case id == nil || isNotification(method):
		s.traffic.notifications[method] = true
		s.expectUnlessProbing(id == nil, protocol.NotificationWithID, method)
		s.expectUnlessProbing(method != "notifications/message" || !holdsSecret(message.Get("params")), protocol.LogSecret, "")
	default:
		s.expectUnlessProbing(!s.traffic.ids[id.Canonical()] && (id.IsString() || isInteger(id)), protocol.RequestID, method)
		s.expectUnlessProbing(s.opened || method == "ping", protocol.EarlyRequest, method)
		s.traffic.requests[method], s.traffic.ids[id.Canonical()] = true, true
	}
}

// checkTraffic holds the recorded traffic against what was negotiated.
func (s *session) checkTraffic(version string, capabilities *jsontree.Value) {
	s.expect(!s.traffic.batch || version == revision.Streamable, protocol.NotNegotiated, "a batch")
	for _, method := range slices.Sorted(maps.Keys(s.traffic.requests)) {
		s.record(protocol.StatelessRequest, method)
		s.expect(method != "elicitation/create" || version >= revision.Titles, protocol.NotNegotiated, method)
	}
	for _, method := range slices.Sorted(maps.Keys(s.traffic.notifications)) {
		list, announcesChange := strings.CutSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed")
		switch {
		case method == "notifications/progress":
			s.record(protocol.ProgressUnasked, "")
		case s.meta != nil:
			s.record(protocol.NotificationUnasked, method)
		case method == "notifications/message" && !capabilities.Get("logging").IsSet():
			s.record(protocol.LogUndeclared, "")
		case announcesChange && !capabilities.Get(list, "listChanged").IsTrue(),
			method == "notifications/resources/updated" && !capabilities.Get("resources", "subscribe").IsTrue():
			s.record(protocol.NotNegotiated, method)
		}
	}
}

// inspectReply checks a reply's envelope. That of a probe counts too: it is how the server writes any error.
func (s *session) inspectReply(message *jsontree.Value, r reply) {
	method, expected := s.pending[r.id]
	switch {
	case !expected && message.Get("id").IsSet():
		s.recordUnlessProbing(protocol.StrayReply, "")
		return
	case !expected:
		s.recordUnlessProbing(protocol.NotificationAnswered, "")
		return
	case method == "server/discover" && !s.opened && r.failure != nil, method == batchMethod:
		return // A server may refuse in any way what it cannot even read.
	}
	// An HTTP error may come from a layer that never read the id.
	s.expect(string(message.Get("id").Raw()) == strconv.Itoa(r.id) || r.status >= http.StatusBadRequest, protocol.ReplyID, "")
	s.expect((message.Get("result") == nil) != (message.Get("error") == nil), protocol.ResultAndError, "")
	if r.failure == nil {
		return
	}
	s.expect(isInteger(r.failure.Get("code")) && r.failure.Get("message").IsString(), protocol.ErrorMalformed, "")
	switch code := r.code(); {
	case code == -32002, -32099 <= code && code < unsupportedVersion:
		s.recordAnswer(protocol.ForbiddenCode, strconv.Itoa(code), protocol.Answer{Code: code})
	case -32768 <= code && code <= -32000 && !isDefinedCode(code):
		s.recordAnswer(protocol.DiscouragedCode, strconv.Itoa(code), protocol.Answer{Code: code})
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

// inspectHandshake checks the result of initialize or server/discover. The parts that go into
// the catalog are judged there.
func (s *session) inspectHandshake(method string, result *jsontree.Value) {
	s.inspectResult(method, result)
	for _, version := range result.Get("supportedVersions").Items() {
		s.expectUnlessProbing(version.IsString(), protocol.FieldType, "supportedVersions")
	}
}

// inspectPage checks a page of a list against the list's first page, which may be itself.
func (s *session) inspectPage(method string, page, first *jsontree.Value) {
	s.inspectResult(method, page)
	cursor, scope, firstScope := page.Get("nextCursor"), page.Get("cacheScope"), first.Get("cacheScope")
	s.expectUnlessProbing(cursor == nil || cursor.IsString(), protocol.FieldType, "nextCursor")
	s.expectUnlessProbing(!isScope(scope) || !isScope(firstScope) || scope.Text() == firstScope.Text(), protocol.CacheScopeVaries, method)
	// A server that never gives its name has one finding for that.
	s.expectUnlessProbing(!s.named || page.Get("_meta", metaPrefix+"serverInfo").IsObject(), protocol.Anonymous, method)
}

// inspectResult checks what the results of the handshake and the lists have in common.
func (s *session) inspectResult(method string, result *jsontree.Value) {
	meta, ttl := result.Get("_meta"), result.Get("ttlMs")
	s.expectUnlessProbing(meta == nil || meta.IsObject(), protocol.FieldType, "_meta")
	for _, member := range meta.Members() {
		s.expectUnlessProbing(protocol.ValidMetaKey(member.Key), protocol.MetaKey, member.Key)
	}
	// An extension may define a type of its own, but not for these methods.
	s.expectUnlessProbing(result.Get("resultType").Text() == "complete", protocol.ResultType, method)
	s.expectUnlessProbing(isInteger(ttl) && ttl.Raw()[0] != '-', protocol.CacheTTL, method)
	s.expectUnlessProbing(isScope(result.Get("cacheScope")), protocol.CacheScope, method)
}

func isScope(value *jsontree.Value) bool {
	return value.Text() == "public" || value.Text() == "private"
}
