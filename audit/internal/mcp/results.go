package mcp

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/metakey"
)

// expect checks the type of a result's optional field.
func (s *session) expect(result *jsontree.Value, field string, hasType func(*jsontree.Value) bool) {
	if value := result.Get(field); value != nil && !hasType(value) {
		s.notice(lapse.FieldType, field)
	}
}

// inspectIntroduction checks the result of initialize or server/discover. The parts that go into
// the catalog are judged there.
func (s *session) inspectIntroduction(method string, result *jsontree.Value) {
	s.inspectResult(method, result)
	if slices.ContainsFunc(result.Get("supportedVersions").Items(), func(v *jsontree.Value) bool { return !v.IsString() }) {
		s.notice(lapse.FieldType, "supportedVersions")
	}
	if result.Get("capabilities", "logging").IsSet() {
		s.notice(lapse.DeprecatedLogging, "")
	}
}

// inspectPage checks a page of a list against the list's first page, which may be itself.
func (s *session) inspectPage(method string, page, first *jsontree.Value) {
	s.inspectResult(method, page)
	s.expect(page, "nextCursor", (*jsontree.Value).IsString)
	if scope := page.Get("cacheScope"); isScope(scope) && isScope(first.Get("cacheScope")) && scope.Text() != first.Get("cacheScope").Text() {
		s.notice(lapse.CacheScopeVaries, method)
	}
	// A server that never gives its name has one finding for that.
	if s.named && !page.Get("_meta", metaPrefix+"serverInfo").IsObject() {
		s.notice(lapse.Anonymous, method)
	}
}

// inspectResult checks what the results of the handshake and the lists have in common.
func (s *session) inspectResult(method string, result *jsontree.Value) {
	s.expect(result, "_meta", (*jsontree.Value).IsObject)
	for _, member := range result.Get("_meta").Members() {
		if !metakey.Valid(member.Key) {
			s.notice(lapse.MetaKey, member.Key)
		}
	}
	// An extension may define a type of its own, but not for these methods.
	if result.Get("resultType").Text() != "complete" {
		s.notice(lapse.ResultType, method)
	}
	if ttl := result.Get("ttlMs"); !isInteger(ttl) || ttl.Raw()[0] == '-' {
		s.notice(lapse.CacheTTL, method)
	}
	if !isScope(result.Get("cacheScope")) {
		s.notice(lapse.CacheScope, method)
	}
}

func isScope(value *jsontree.Value) bool {
	return value.Text() == "public" || value.Text() == "private"
}
