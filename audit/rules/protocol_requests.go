package rules

import (
	"net/http"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
)

// requestRules are about how a server answers the requests that any client may send.
var requestRules = []Rule{
	{
		ID: "protocol/unknown-method", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A method that does not exist gets something other than error -32601 (over HTTP in revision 2026-07-28, with status 404).",
		Reason: "Clients try optional and newer methods, and take that error to mean \"not here\". " +
			"Silence makes them wait, and a crash ends the conversation.",
		Source: specPage(revision.Modern, "basic") + "; JSON-RPC 2.0, section 5.1",
		Before: exchangeExample("no/such-method", "nothing", protocol.Violation{Kind: protocol.UnknownMethod, Answer: withSilence}),
		After:  exchangeExample("no/such-method", `{"error":{"code":-32601,"message":"Method not found"}}`),
		check: reportViolations(violationMessage{kind: protocol.UnknownMethod,
			message: "Asked for a method that does not exist, the server {answered}, so a client cannot tell a missing feature from a fault. " +
				"Answer with error -32601 and, over HTTP in the stateless revision, status 404.",
			sdkDefaults: []sdkDefault{
				{who: "the official Python SDK", answers: []protocol.Answer{withError(-32602)}, legacy: true},
				{who: "the official Python SDK before 1.9.4", answers: []protocol.Answer{withExit}, legacy: true},
				{who: "older releases of the official Go SDK", answers: []protocol.Answer{withError(0)}, legacy: true},
				{who: "the official Go SDK", answers: []protocol.Answer{{Status: http.StatusBadRequest}}, legacy: true},
			}}),
	},
	{
		ID: "protocol/ping-unanswered", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "`ping` does not get an empty result.",
		Reason:  "Up to revision 2025-11-25, clients ping to see that a server is alive, and may drop one that fails.",
		Source:  specPage(revision.Legacy, "basic/utilities/ping"),
		Before: exchangeExample("ping", `{"error":{"code":-32601,"message":"Method not found"}}`,
			protocol.Violation{Kind: protocol.Ping, Answer: withError(-32601)}),
		After: exchangeExample("ping", `{"result":{}}`),
		check: reportViolations(violationMessage{kind: protocol.Ping,
			message: "Sent `ping`, the server {answered} instead of `{}`, so a client that checks its health may drop it. Answer with an empty result."}),
	},
	{
		ID: "protocol/batch-refused", Category: audit.CategoryProtocol, Severity: audit.Info,
		Summary: "A server of revision 2025-03-26 fails on a batch.",
		Reason:  "That revision, and no other, obliges a server to accept an array of messages. Few clients ever sent one, and the official SDKs ignore it.",
		Source:  specPage(revision.Streamable, "basic"),
		Before:  exchangeExample("[ping]", "exits", protocol.Violation{Kind: protocol.Batch, Answer: withExit}),
		After:   exchangeExample("[ping]", `[{"result":{}}]`),
		check: reportViolations(violationMessage{kind: protocol.Batch,
			message: "Sent a batch, the server {answered}, though its revision must accept them. Move to a later revision, which has none.",
			sdkDefaults: []sdkDefault{{who: "the official TypeScript and Python SDKs",
				answers: []protocol.Answer{withSilence, {Status: http.StatusBadRequest}}}}}),
	},
	{
		ID: "protocol/version-negotiation", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "The server mishandles a protocol version that it does not speak.",
		Reason: "A newer or older client learns only from this answer which version to use. " +
			"A server that echoes any version claims revisions that it has never seen.",
		Source: specPage(revision.Legacy, "basic/lifecycle") + "; " + specPage(revision.Modern, "basic/versioning"),
		Before: exchangeExample("initialize, offering 2099-01-01", `{"result":{"protocolVersion":"2099-01-01"}}`,
			protocol.Violation{Kind: protocol.VersionEchoed, Answer: withResult}),
		After: exchangeExample("initialize, offering 2099-01-01", `{"result":{"protocolVersion":"2025-11-25"}}`),
		check: reportViolations(
			violationMessage{kind: protocol.VersionEchoed, message: "Offered protocol version `2099-01-01`, the server agreed to it, " +
				"so it will claim any future revision. Echo only a version that it supports, and otherwise answer with its newest."},
			violationMessage{kind: protocol.VersionRefused, message: "Offered an unknown protocol version, the server {answered} and named none of its own, " +
				"so a newer client cannot connect. Answer with the newest version that it supports."},
			violationMessage{kind: protocol.UnsupportedVersion, message: "Sent a first request of an unknown protocol version, the server {answered}. " +
				"A client can retry only after error -32022 (over HTTP, status 400) with both `data.supported` and `data.requested`; answer with that."},
			violationMessage{kind: protocol.InitializeError, message: "Sent `initialize`, the stateless server {answered} and named no version, " +
				"so the user of an older client cannot tell what is wrong. Answer with an error that lists the supported versions."},
		),
	},
	{
		ID: "protocol/capability-undeclared", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "The server answers a list whose capability it does not declare.",
		Reason:  "Clients ask only for declared lists, so nobody sees these items, and they are not audited.",
		Source:  specPage(revision.Modern, "server/prompts"),
		Before: exchangeExample("prompts/list", "declares only tools, and lists a prompt",
			protocol.Violation{Kind: protocol.UndeclaredList, Subject: "prompts"}),
		After: exchangeExample("prompts/list", "declares tools and prompts, and lists a prompt"),
		check: reportViolations(
			violationMessage{kind: protocol.UndeclaredList,
				message: "The server lists {subject} when asked but does not declare them, so clients never ask. Add them to its `capabilities`."},
		),
	},
	{
		ID: "protocol/cursor", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "An invalid cursor does not get error -32602, or a valid one works only once.",
		Reason:  "A client that is handed a page for a stale cursor lists items twice, and one that repeats a request loses the rest of the list.",
		Source:  specPage(revision.Modern, "server/utilities/pagination"),
		Before: exchangeExample("tools/list with a made-up cursor", `{"error":{"code":-32603,"message":"NaN"}}`,
			protocol.Violation{Kind: protocol.BadCursor, Answer: withError(-32603)}),
		After: exchangeExample("tools/list with a made-up cursor", `{"error":{"code":-32602,"message":"Invalid cursor"}}`),
		check: reportViolations(
			violationMessage{kind: protocol.BadCursor, message: "Given a cursor that it never issued, the server {answered}, " +
				"so a client cannot tell that the cursor is stale. Answer with error -32602.",
				sdkDefaults: []sdkDefault{{who: "the official TypeScript and Python SDKs", answers: []protocol.Answer{withResult}}}},
			violationMessage{kind: protocol.UnstableCursor, message: "Given one of its own cursors for {subject} again, the server {answered}, " +
				"so a client cannot retry a page. Let a cursor work more than once."},
		),
	},
}
