package rules

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
)

// statelessRules are about what revision 2026-07-28 brought.
var statelessRules = []Rule{
	{
		ID: "protocol/discover-missing", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "A stateless server does not implement `server/discover`.",
		Reason:  "It is how clients learn the server's revision and capabilities. Without it they take the server for an older one, and fail on `initialize`.",
		Source:  specPage(revision.Modern, "server/discover"),
		Before:  exchanged("server/discover", `{"error":{"code":-32601,"message":"Method not found"}}`, audit.Lapse{Kind: lapse.NoDiscover, Answer: withError(-32601)}),
		After:   exchanged("server/discover", `{"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}}`),
		check:   charging(charge{kind: lapse.NoDiscover, message: "Sent `server/discover`, the stateless server {answered}, so clients cannot learn its revision or capabilities. Answer with `supportedVersions` and `capabilities`."}),
	},
	{
		ID: "protocol/result-type", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "The result of `server/discover` or of a list does not have the `resultType` `complete`.",
		Reason:  "Revision 2026-07-28 requires the field on every result. Clients refuse a type that they do not know, and these methods may never ask for input.",
		Source:  specPage(revision.Modern, "basic"),
		Before:  exchanged("tools/list", `{"result":{"tools":[]}}`, audit.Lapse{Kind: lapse.ResultType, Subject: "tools/list"}),
		After:   exchanged("tools/list", `{"result":{"resultType":"complete","tools":[]}}`),
		check:   charging(charge{kind: lapse.ResultType, message: "The `resultType` of {subject} is missing or is not `complete`, so strict clients refuse the result. Write `\"resultType\":\"complete\"`."}),
	},
	{
		ID: "protocol/result-server-info", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stateless server names itself in `server/discover`, but not in its other results.",
		Reason:  "A client may skip `server/discover`, and then has no name or version to show or log.",
		Source:  specPage(revision.Modern, "basic"),
		Before:  exchanged("tools/list", `{"result":{"tools":[]}}`, audit.Lapse{Kind: lapse.Anonymous, Subject: "tools/list"}),
		After:   exchanged("tools/list", `{"result":{"tools":[],"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"notes","version":"1.0.0"}}}}`),
		check:   charging(charge{kind: lapse.Anonymous, message: "The result of {subject} does not name the server, so a client that skips `server/discover` cannot. Put `io.modelcontextprotocol/serverInfo` in each result's `_meta`."}),
	},
	{
		ID: "protocol/cache-hints", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "The result of `server/discover` or of a list lacks a valid `ttlMs` or `cacheScope`, or its pages differ in scope.",
		Reason:  "Revision 2026-07-28 requires both. They tell clients and gateways how long to keep a result, and whether other users may see it.",
		Source:  specPage(revision.Modern, "server/utilities/caching"),
		Before:  exchanged("tools/list", `{"result":{"tools":[],"cacheScope":"private"}}`, audit.Lapse{Kind: lapse.CacheTTL, Subject: "tools/list"}),
		After:   exchanged("tools/list", `{"result":{"tools":[],"ttlMs":0,"cacheScope":"private"}}`),
		check: charging(
			charge{kind: lapse.CacheTTL, message: "The `ttlMs` of {subject} is missing, negative or no integer, so strict clients refuse the result. Give the milliseconds for which it stays fresh, or 0."},
			charge{kind: lapse.CacheScope, message: "The `cacheScope` of {subject} is missing or unknown, so strict clients refuse the result. Write `private`, or `public` if every user may see it."},
			charge{kind: lapse.CacheScopeVaries, message: "The pages of {subject} differ in `cacheScope`, so a gateway may share part of a private list. Give every page the same scope."},
		),
	},
	{
		ID: "protocol/request-meta", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stateless server does not give the prescribed error for a request whose `_meta` is incomplete or invalid.",
		Reason:  "Each request carries all that the server knows of the client, and the error is how a client learns what to add.",
		Source:  specPage(revision.Modern, "basic"),
		Before:  exchanged("tools/list without clientCapabilities", `{"result":{"tools":[]}}`, audit.Lapse{Kind: lapse.MissingMeta, Answer: withResult}),
		After:   exchanged("tools/list without clientCapabilities", `{"error":{"code":-32602,"message":"_meta lacks clientCapabilities"}}`),
		check: charging(
			charge{kind: lapse.MissingMeta, message: "Sent a request whose `_meta` lacks `io.modelcontextprotocol/clientCapabilities`, the server {answered}, which hides the client's mistake. Answer with error -32602 and, over HTTP, status 400."},
			charge{kind: lapse.MissingCapability, message: "Asked for a list by a client with no capabilities, the server {answered} and did not say what it needs. Serve the list, or answer with error -32021 (over HTTP, status 400) and an object under `data.requiredCapabilities`."},
			charge{kind: lapse.BadLogLevel, message: "Sent a request with an unknown `logLevel`, the server {answered}, which hides the client's mistake. Answer with error -32602.",
				excuses: []excuse{{who: "the official Go SDK", answers: []audit.Answer{withResult}}}},
		),
	},
	{
		ID: "protocol/server-request", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "A stateless server sends a JSON-RPC request.",
		Reason:  "Revision 2026-07-28 has no requests from the server, so no client answers them.",
		Source:  specPage(revision.Modern, "basic/transports/stdio"),
		Before:  exchanged("tools/list", `{"id":1,"method":"roots/list"}`, audit.Lapse{Kind: lapse.StatelessRequest, Subject: "roots/list"}),
		After:   exchanged("tools/list", `{"result":{"resultType":"complete","tools":[]}}`),
		check:   charging(charge{kind: lapse.StatelessRequest, message: "The server sent {subject} as a request, which no stateless client answers. Ask for input with an `input_required` result of the call that needs it."}),
	},
	{
		ID: "protocol/not-stateless", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stateless server's list needs an earlier request, or differs from one request or connection to the next.",
		Reason:  "Clients may open with any request, and cache lists across connections. Tools in a new order also spoil the model's prompt cache.",
		Source:  specPage(revision.Modern, "server/tools"),
		Before:  exchanged("tools/list, twice", "lists a and b, then b and a", audit.Lapse{Kind: lapse.OrderVaries}),
		After:   exchanged("tools/list, twice", "lists a and b both times"),
		check: charging(
			charge{kind: lapse.NeedsOpening, message: "Asked for a list before `server/discover`, the server {answered}, though clients may skip that request. Serve each request on its own."},
			charge{kind: lapse.ListVaries, message: "The names in {subject} differ between identical requests, so a cached list is wrong. Let a list depend only on time and credentials."},
			charge{kind: lapse.OrderVaries, message: "The server lists its tools in a different order when asked again, which spoils the model's prompt cache. Sort them."},
		),
	},
	{
		ID: "protocol/subscription", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stateless server that declares `listChanged` mishandles `subscriptions/listen`.",
		Reason:  "It is the only way for a client to hear of changes, and the client tells its subscriptions apart by their ids.",
		Source:  specPage(revision.Modern, "basic/patterns/subscriptions"),
		Before:  exchanged("subscriptions/listen", `{"method":"notifications/subscriptions/acknowledged","params":{}}`, audit.Lapse{Kind: lapse.ListenUntagged}),
		After:   exchanged("subscriptions/listen", `{"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}}`),
		check: charging(
			charge{kind: lapse.ListenRefused, message: "Sent `subscriptions/listen`, the server {answered} and acknowledged nothing, though it declares `listChanged`. Send `notifications/subscriptions/acknowledged`, or stop declaring that."},
			charge{kind: lapse.ListenUnacknowledged, message: "The first message of a subscription was not `notifications/subscriptions/acknowledged`, which clients wait for. Send that first."},
			charge{kind: lapse.ListenUntagged, message: "A subscription's notification lacks the id of its request, so clients cannot route it. Put that under `io.modelcontextprotocol/subscriptionId` in `_meta`."},
			charge{kind: lapse.ListenUnasked, message: "A subscription carried {subject}, which the client had not asked for. Send only the kinds that the request names."},
		),
	},
	{
		ID: "protocol/no-exit", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stateless server on stdio is still running three seconds after its input was closed.",
		Reason:  "Closing stdin is how a client ends a server. One that stays must be killed, or is left behind when the client crashes.",
		Source:  specPage(revision.Modern, "basic/transports/stdio"),
		Before:  exchanged("closes stdin", "keeps running", audit.Lapse{Kind: lapse.Lingers}),
		After:   exchanged("closes stdin", "exits"),
		check:   charging(charge{kind: lapse.Lingers, message: "The server kept running after its stdin was closed, so it outlives its clients. Exit at the end of the input; a timer or an open connection often prevents that."}),
	},
}
