package mcp

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/rules"
)

// violationsOf names the kinds of violation in both eras, each once.
func violationsOf(catalog *audit.Catalog) string {
	var kinds []string
	for era := catalog; era != nil; era = era.Observations.OtherEra {
		for _, l := range era.Observations.Violations {
			kinds = append(kinds, string(l.Kind))
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// findingsOfViolations gives the findings that are there only because of the violations, after checking
// that a saved catalog has the same.
func findingsOfViolations(t *testing.T, catalog *audit.Catalog) []audit.Finding {
	t.Helper()
	file, err := catalog.Mask().Encode()
	if err != nil {
		t.Fatal(err)
	}
	saved, err := audit.ParseCatalog(file)
	if err != nil {
		t.Fatal(err)
	}
	findings := rules.Lint(catalog.Mask(), nil)
	if diff := cmp.Diff(findings, rules.Lint(saved.Mask(), nil)); diff != "" {
		t.Errorf("the saved catalog lints differently: %s", diff)
	}
	for era := saved; era != nil; era = era.Observations.OtherEra {
		era.Observations.Violations = nil
	}
	others := rules.Lint(saved.Mask(), nil)
	return slices.DeleteFunc(findings, func(f audit.Finding) bool {
		return slices.ContainsFunc(others, func(other audit.Finding) bool { return other.Fingerprint("") == f.Fingerprint("") })
	})
}

// verdict is the one violation that a faulty server must show, and its finding as "rule severity".
type verdict struct {
	kind    protocol.Kind
	finding string
}

var blameless = verdict{}

func (want verdict) check(t *testing.T, catalog *audit.Catalog, failure *audit.Failure) {
	t.Helper()
	if failure != nil {
		t.Fatal(failure.Message)
	}
	var got []string
	for _, f := range findingsOfViolations(t, catalog) {
		got = append(got, strings.TrimPrefix(f.Rule, "protocol/")+" "+string(f.Severity))
		if strings.Contains(f.Message, "{subject}") || strings.Count(f.Message, "`")%2 != 0 {
			t.Errorf("message %q", f.Message)
		}
	}
	if violationsOf(catalog) != string(want.kind) || strings.Join(got, ", ") != want.finding || catalog.Observations.StdoutNoise != nil {
		t.Errorf("want %v; got %q from %+v, with noise %q", want, got, catalog.Observations.Violations, catalog.Observations.StdoutNoise)
	}
}

func notification(method, params string) string {
	return `{"jsonrpc":"2.0","method":"notifications/` + method + `","params":{` + params + "}}\n"
}

func serverRequest(id, method string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + "\"}\n"
}

func errorCode(code string) string { return failure(`{"code":` + code + `,"message":"no"}`) }

// when answers the messages that match with output, and leaves the others to the sound server.
func when(matches func(exchange) bool, output string) script {
	return func(e exchange) string {
		if matches(e) {
			return output
		}
		return ""
	}
}

func is(method string) func(exchange) bool {
	return func(e exchange) bool { return e.method == method }
}

func firstPage(e exchange) bool { return e.method == "tools/list" && e.cursor() == "" }

func badCursor(e exchange) bool { return e.cursor() == invalidCursor }

func offersFuture(e exchange) bool {
	return e.message.Get("params", "protocolVersion").Text() == futureVersion
}

func speaking(version string, rest script) script {
	return func(e exchange) string {
		if e.method == "initialize" {
			return strings.Replace(initialized(`"tools":{}`), "2025-06-18", version, 1)
		}
		return rest(e)
	}
}

func TestFaultsOfALegacyServer(t *testing.T) {
	list, hello := result(`{`+tools("a")+`}`), initialized(`"tools":{}`)
	isBatch := func(e exchange) bool { return e.message.IsArray() }
	const malformed, unexpected = "message-malformed ", "message-unexpected warning"
	for name, test := range map[string]struct {
		server script
		want   verdict
	}{
		"none":               {on(nil), blameless},
		"not UTF-8":          {when(firstPage, result(`{`+tools("\xff")+`}`)), verdict{protocol.NotUTF8, malformed + "error"}},
		"not UTF-8, in 2024": {speaking("2024-11-05", when(firstPage, result(`{`+tools("\xff")+`}`))), blameless},
		"result and error":   {when(firstPage, result(`{`+tools("a")+`},"error":null`)), verdict{protocol.ResultAndError, malformed + "error"}},
		"a code in quotes":   {when(is(unknownMethod), errorCode(`"-32601"`)), verdict{protocol.ErrorMalformed, malformed + "error"}},
		"an id in quotes":    {when(firstPage, strings.Replace(list, "$ID", `"$ID"`, 1)), verdict{protocol.ReplyID, malformed + "error"}},
		"an error without id": {when(is(unknownMethod), strings.Replace(errorCode("-32601"), "$ID", "null", 1)),
			verdict{protocol.ReplyID, malformed + "error"}},
		"two replies": {when(firstPage, list+"\n"+list), verdict{protocol.StrayReply, malformed + "warning"}},
		"answers notifications": {when(is("notifications/initialized"), strings.Replace(errorCode("-32601"), "$ID", "null", 1)),
			verdict{protocol.NotificationAnswered, malformed + "warning"}},
		"a notification with id": {when(firstPage, serverRequest("1", "notifications/cancelled")+list),
			verdict{protocol.NotificationWithID, malformed + "warning"}},
		"an id used twice": {when(firstPage, serverRequest("1", "ping")+serverRequest("1", "ping")+list), verdict{protocol.RequestID, malformed + "warning"}},
		"a null cursor":    {when(firstPage, result(`{`+tools("a")+`,"nextCursor":null}`)), verdict{protocol.FieldType, "result-malformed error"}},
		"a bad _meta key":  {when(firstPage, result(`{`+tools("a")+`,"_meta":{"a b":1,"a.b/c":1}}`)), verdict{protocol.MetaKey, "result-malformed warning"}},

		"a request before the reply": {when(func(e exchange) bool { return e.method == "initialize" && !offersFuture(e) },
			serverRequest("1", "roots/list")+hello), verdict{protocol.EarlyRequest, unexpected}},
		"a request after the reply": {when(is("initialize"), hello+"\n"+strings.TrimSpace(serverRequest("1", "roots/list"))),
			verdict{protocol.EarlyRequest, unexpected}},
		"a request when it is time": {when(is("notifications/initialized"), strings.TrimSpace(serverRequest("1", "roots/list"))), blameless},
		"an undeclared change":      {when(firstPage, notification("prompts/list_changed", "")+list), verdict{protocol.NotNegotiated, unexpected}},
		"a batch out of its time":   {when(firstPage, "["+list+"]"), verdict{protocol.NotNegotiated, unexpected}},
		"an undeclared log":         {when(firstPage, notification("message", "")+list), verdict{protocol.LogUndeclared, unexpected}},
		"progress":                  {when(firstPage, notification("progress", `"progressToken":1`)+list), verdict{protocol.ProgressUnasked, unexpected}},
		"a logged secret": {on(map[string]string{"initialize": notification("message", `"data":"using ghp_`+strings.Repeat("aB3xK9mQ2", 4)+`"`) +
			initialized(`"tools":{},"logging":{}`)}),
			verdict{protocol.LogSecret, "secret-logged warning"}},
		"logs only when provoked": {when(is(unknownMethod), "What?\n"+notification("message", "")+errorCode("-32601")+"\nI see."), blameless},

		"no ping":                        {when(is("ping"), errorCode("-32601")), verdict{protocol.Ping, "ping-unanswered warning"}},
		"deaf to ping":                   {when(is("ping"), silent), verdict{protocol.Ping, "ping-unanswered warning"}},
		"deaf to an unknown method":      {when(is(unknownMethod), silent), verdict{protocol.UnknownMethod, "unknown-method warning"}},
		"an old Go SDK's unknown method": {when(is(unknownMethod), errorCode("0")), verdict{protocol.UnknownMethod, ""}},
		"Python's unknown method":        {when(is(unknownMethod), errorCode("-32602")), verdict{protocol.UnknownMethod, ""}},
		"dies of an unknown method":      {when(is(unknownMethod), "Traceback"+exit), verdict{protocol.UnknownMethod, ""}},
		"hangs from an unknown method": {when(func(e exchange) bool { return slices.Contains(append(e.earlier, e.method), unknownMethod) }, silent),
			verdict{protocol.UnknownMethod, "unknown-method warning"}},
		"dies of a bad cursor":   {when(badCursor, exit), verdict{protocol.BadCursor, "cursor warning"}},
		"ignores a bad cursor":   {when(badCursor, list), verdict{protocol.BadCursor, ""}},
		"floods on a bad cursor": {when(badCursor, strings.Repeat("x", maxMessageBytes+1)), blameless},
		"lists undeclared prompts": {when(is("prompts/list"), result(`{"prompts":[{"name":"p"}]}`)),
			verdict{protocol.UndeclaredList, "capability-undeclared warning"}},
		"lists no undeclared prompts": {when(is("prompts/list"), result(`{"prompts":[]}`)), blameless},
		"ignores a batch":             {speaking("2025-03-26", on(nil)), verdict{protocol.Batch, ""}},
		"answers a batch": {speaking("2025-03-26", func(e exchange) string {
			return when(isBatch, `[{"jsonrpc":"2.0","id":`+string(e.message.Step("0").Get("id").Raw())+`,"result":{}}]`)(e)
		}), blameless},
		"echoes any version": {when(offersFuture, strings.Replace(hello, "2025-06-18", futureVersion, 1)),
			verdict{protocol.VersionEchoed, "version-negotiation warning"}},
		"falls back on an old version": {when(offersFuture, strings.Replace(hello, "2025-06-18", "2024-11-05", 1)), blameless},
		"refuses an unknown version":   {when(offersFuture, errorCode("-32602")), verdict{protocol.VersionRefused, "version-negotiation warning"}},
		"refuses it, naming its own":   {when(offersFuture, failure(`{"code":-32602,"message":"no","data":{"supported":["2025-06-18"]}}`)), blameless},
		"refuses any second initialize": {when(func(e exchange) bool { return e.method == "initialize" && slices.Contains(e.earlier, "initialize") },
			errorCode("-32600")), blameless},
		"a cursor for one use": {func(e exchange) string {
			if firstPage(e) {
				return result(`{` + tools("a") + `,"nextCursor":"2"}`)
			}
			return when(func(e exchange) bool { return slices.Contains(e.earlier, "ping") && e.cursor() == `"2"` }, errorCode("-32602"))(e)
		}, verdict{protocol.UnstableCursor, "cursor warning"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := collect(t, test.server)
			if test.want.check(t, o.catalog, o.failure); o.starts != 1 {
				t.Errorf("%d starts", o.starts)
			}
		})
	}
}

func TestOneBottomlessToolDoesNotHideTheOthers(t *testing.T) {
	deep := `{"name":"deep","description":"[{\"","inputSchema":` + strings.Repeat(`{"items":`, 5000) + `{}` + strings.Repeat(`}`, 5000) + `}`
	o := collect(t, when(firstPage, result(`{"tools":[{"name":"a"},`+deep+`,{"name":"b"}]}`)))
	verdict{protocol.TooDeep, "nested-too-deep error"}.check(t, o.catalog, o.failure)
	if found := findingsOfViolations(t, o.catalog); toolNames(o.catalog) != "a deep b" || found[0].Name != "deep" {
		t.Errorf("tools %q, findings %+v", toolNames(o.catalog), found)
	}
}

const (
	hints       = `"resultType":"complete","ttlMs":0,"cacheScope":"private",`
	signature   = `"_meta":{"` + metaPrefix + `serverInfo":{"name":"s","version":"1"}},`
	acknowledge = "subscriptions/acknowledged"
	tag         = `"_meta":{"` + metaPrefix + `subscriptionId":$ID}`
)

func (e exchange) meta(key string) string {
	return string(e.message.Get("params", "_meta", metaPrefix+key).Raw())
}

func statelessList(names ...string) string {
	return result(`{` + hints + signature + tools(names...) + `}`)
}

// statelessAnswer is a sound server that speaks only the stateless revision.
func statelessAnswer(e exchange) string {
	switch {
	case e.message.Get("id") == nil || e.method == "":
		return silent
	case e.meta("protocolVersion") != `"2026-07-28"`:
		return failure(`{"code":-32022,"message":"no","data":{"supported":["2026-07-28"],"requested":"?"}}`)
	case e.meta("clientCapabilities") == "" || e.meta("logLevel") != "" || badCursor(e):
		return errorCode("-32602")
	case e.method == "server/discover":
		return result(`{` + hints + signature + `"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`)
	case e.method == "tools/list":
		return statelessList("a", "b")
	case e.method == "subscriptions/listen":
		return strings.TrimSpace(notification(acknowledge, tag))
	}
	return errorCode("-32601")
}

// stateless puts a fault in front of the sound stateless server.
func stateless(fault script) script {
	return func(e exchange) string {
		if output := fault(e); output != "" {
			return output
		}
		return statelessAnswer(e)
	}
}

// rewriting changes the sound stateless server's answers to one method.
func rewriting(method, old, replacement string) script {
	return func(e exchange) string {
		return when(is(method), strings.Replace(statelessAnswer(e), old, replacement, 1))(e)
	}
}

func TestFaultsOfAStatelessServer(t *testing.T) {
	const list, listen = "tools/list", "subscriptions/listen"
	sound := func(e exchange) bool { return statelessAnswer(e) == statelessList("a", "b") }
	unopened := func(e exchange) bool { return e.method == list && !slices.Contains(e.earlier, "server/discover") }
	prefixed := func(lines string) script { return when(sound, lines+statelessList("a", "b")) }
	for name, test := range map[string]struct {
		fault script
		want  verdict
	}{
		"none":                {on(nil), blameless},
		"no discover":         {when(is("server/discover"), errorCode("-32601")), verdict{protocol.NoDiscover, "discover-missing error"}},
		"no result type":      {rewriting(list, `"resultType":"complete",`, ""), verdict{protocol.ResultType, "result-type error"}},
		"asks for input":      {rewriting("server/discover", "complete", "input_required"), verdict{protocol.ResultType, "result-type error"}},
		"an unsigned list":    {rewriting(list, signature, ""), verdict{protocol.Anonymous, "result-server-info warning"}},
		"a negative lifetime": {rewriting(list, `"ttlMs":0`, `"ttlMs":-1`), verdict{protocol.CacheTTL, "cache-hints error"}},
		"an unknown scope":    {rewriting("server/discover", "private", "user"), verdict{protocol.CacheScope, "cache-hints error"}},
		"two scopes": {func(e exchange) string {
			if e.cursor() == `"2"` {
				return strings.Replace(statelessList("c"), "private", "public", 1)
			}
			return rewriting(list, `"tools"`, `"nextCursor":"2","tools"`)(e)
		}, verdict{protocol.CacheScopeVaries, "cache-hints error"}},
		"logging":   {rewriting("server/discover", `"capabilities":{`, `"capabilities":{"logging":{},`), blameless},
		"a request": {prefixed(serverRequest("1", "ping")), verdict{protocol.StatelessRequest, "server-request error"}},
		"logs and changes": {prefixed(notification("message", "") + notification("tools/list_changed", "")),
			verdict{protocol.NotificationUnasked, "message-unexpected warning"}},
		"a forbidden code":    {when(is("prompts/list"), errorCode("-32002")), verdict{protocol.ForbiddenCode, "error-code warning"}},
		"a retired code":      {when(is("prompts/list"), errorCode("-32001")), verdict{protocol.DiscouragedCode, "error-code info"}},
		"one finding a cause": {when(is(unknownMethod), errorCode("-32002")), verdict{protocol.UnknownMethod, "unknown-method warning"}},
		"no excuse of an era": {when(is(unknownMethod), errorCode("-32602")), verdict{protocol.UnknownMethod, "unknown-method warning"}},
		"lax about _meta": {when(func(e exchange) bool { return e.method == list && e.meta("clientCapabilities") == "" }, statelessList("a", "b")),
			verdict{protocol.MissingMeta, "request-meta warning"}},
		"needs a capability": {when(func(e exchange) bool { return e.meta("clientCapabilities") == "{}" },
			failure(`{"code":-32021,"message":"no","data":{"requiredCapabilities":["roots"]}}`)), verdict{protocol.MissingCapability, "request-meta warning"}},
		"a draft's code":     {rewriting(list, "-32022", "-32004"), verdict{protocol.UnsupportedVersion, "version-negotiation warning"}},
		"no requested":       {rewriting(list, `,"requested":"?"`, ""), verdict{protocol.UnsupportedVersion, "version-negotiation warning"}},
		"a bare refusal":     {when(is("initialize"), errorCode("-32601")), verdict{protocol.InitializeError, "version-negotiation warning"}},
		"deaf to initialize": {when(is("initialize"), silent), verdict{protocol.InitializeError, "version-negotiation warning"}},
		"needs discover":     {when(unopened, errorCode("-32600")), verdict{protocol.NeedsOpening, "not-stateless warning"}},
		"another list": {when(func(e exchange) bool { return unopened(e) && sound(e) }, statelessList("a")),
			verdict{protocol.ListVaries, "not-stateless warning"}},
		"another order": {when(func(e exchange) bool { return len(e.earlier) > 10 && sound(e) }, statelessList("b", "a")),
			verdict{protocol.OrderVaries, "not-stateless warning"}},
		"no listen":          {when(is(listen), errorCode("-32601")), verdict{protocol.ListenRefused, "subscription warning"}},
		"a silent listen":    {when(is(listen), silent), verdict{protocol.ListenRefused, "subscription warning"}},
		"no acknowledgement": {rewriting(listen, acknowledge, "tools/list_changed"), verdict{protocol.ListenUnacknowledged, "subscription warning"}},
		"no subscription id": {rewriting(listen, tag, ""), verdict{protocol.ListenUntagged, "subscription warning"}},
		"another kind": {when(is(listen), notification(acknowledge, tag)+notification("prompts/list_changed", tag)),
			verdict{protocol.ListenUnasked, "subscription warning"}},
		"stays": {when(is(unknownMethod), errorCode("-32601")+linger), verdict{protocol.Lingers, "no-exit warning"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := collect(t, stateless(test.fault))
			test.want.check(t, o.catalog, o.failure)
		})
	}
}
