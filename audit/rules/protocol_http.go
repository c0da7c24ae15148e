package rules

import (
	"net/http"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
)

var (
	legacyHTTPPage    = specPage(revision.Legacy, "basic/transports")
	statelessHTTPPage = specPage(revision.Modern, "basic/transports/streamable-http")
	withOK            = audit.Answer{Status: http.StatusOK}
)

// httpRules are about a server that listens.
var httpRules = []Rule{
	{
		ID: "protocol/origin-unchecked", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "The server serves a request from a foreign `Origin`, or refuses it with a status other than 403.",
		Reason:  "Through DNS rebinding, any web page can then use a server on the visitor's machine or network. Most official SDKs leave this check to the author.",
		Source:  statelessHTTPPage,
		Before:  exchanged("Origin: https://mcp-referee.invalid", "200 OK", audit.Lapse{Kind: lapse.OriginAccepted}),
		After:   exchanged("Origin: https://mcp-referee.invalid", "403 Forbidden"),
		check: charging(
			charge{kind: lapse.OriginAccepted, message: "The server served a request with `Origin: https://mcp-referee.invalid`, so a web page can reach it through DNS rebinding. Answer 403 to origins that you do not know. " +
				"Most official SDKs do not by default: in Go, wrap the handler in `http.NewCrossOriginProtection().Handler`; in TypeScript, use `originValidation` or `allowedOrigins`; in Python, set `transport_security`."},
			charge{kind: lapse.OriginStatus, severity: audit.Info, message: "Sent a foreign `Origin`, the server {answered}. It is right to refuse, but its revision prescribes status 403."},
		),
	},
	{
		ID: "protocol/http-response", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A POST, GET or DELETE gets a status or content type that Streamable HTTP does not allow.",
		Reason:  "Clients choose how to read a response, and whether to report an error, by these two alone.",
		Source:  legacyHTTPPage + "; " + statelessHTTPPage,
		Before:  exchanged("GET /mcp", "404 Not Found", audit.Lapse{Kind: lapse.GetStatus, Answer: audit.Answer{Status: http.StatusNotFound}}),
		After:   exchanged("GET /mcp", "405 Method Not Allowed"),
		check: charging(
			charge{kind: lapse.ContentType, message: "The server sent a reply with the content type {subject}, which clients on the official SDKs refuse. Use `application/json` or `text/event-stream`."},
			charge{kind: lapse.NotificationStatus, message: "Sent a notification, the server {answered} and not with an empty 202, so clients may try to read a reply. Answer 202 with no body."},
			charge{kind: lapse.GetStatus, message: "Sent a GET, the server {answered} and no stream of events, which clients report as an error. Open a stream, or answer 405."},
			charge{kind: lapse.LegacyVerb, severity: audit.Info, message: "Sent {subject}, the stateless server {answered}. Answer 405, which tells an older client that there is no stream or session."},
		),
	},
	{
		ID: "protocol/event-stream", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A stream of server-sent events does not begin, carry or end as Streamable HTTP says.",
		Reason:  "Clients match replies to their POSTs, hold a connection until its stream ends, and resume by event ids. What only makes resuming or proxying better is info.",
		Source:  legacyHTTPPage + "; " + statelessHTTPPage,
		Before:  exchanged("POST tools/list", "sends the reply as an event, and keeps the stream open", audit.Lapse{Kind: lapse.StreamLeftOpen}),
		After:   exchanged("POST tools/list", "sends the reply as an event, and ends the stream"),
		check: charging(
			charge{kind: lapse.StreamLeftOpen, message: "The stream of a POST stayed open after its reply, so each request ties up a connection. End the response with the reply."},
			charge{kind: lapse.ReplyOnGet, message: "The server sent a reply on the GET stream, where clients expect only requests and notifications. Send it in the response to its own POST."},
			charge{kind: lapse.EventIDReused, message: "The server used an event id twice in one session, so a client cannot say where to resume. Make ids unique across all its streams."},
			charge{kind: lapse.NoRetry, severity: audit.Info, message: "The server closed a stream before its reply without sending `retry`, so clients must guess when to resume. Send that field first."},
			charge{kind: lapse.StreamUnprimed, message: "The stream of a POST does not open with an event that has an id and no data, so a client cannot resume it if it breaks early. Give the transport an event store if replies can be slow.",
				excuses: []excuse{{who: "the official Go, TypeScript and Python SDKs"}}},
			charge{kind: lapse.StreamBuffered, severity: audit.Info, message: "The stream of a POST lacks `X-Accel-Buffering: no`, so a proxy such as nginx may hold its events back. Set that header."},
		),
	},
	{
		ID: "protocol/session", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A session id is malformed, guessable or mishandled, or a stateless server has sessions.",
		Reason:  "The id is all that ties a request to its session, and status 404 is the only sign on which a client starts a new one.",
		Source:  legacyHTTPPage + "; " + statelessHTTPPage,
		Before:  exchanged("POST after DELETE of its session", "200 OK", audit.Lapse{Kind: lapse.SessionEnded, Answer: withOK}),
		After:   exchanged("POST after DELETE of its session", "404 Not Found"),
		check: charging(
			charge{kind: lapse.SessionIDInvalid, message: "The `Mcp-Session-Id` holds a space or a character that is not visible ASCII, which clients and proxies may alter. Use a random UUID."},
			charge{kind: lapse.SessionIDShort, message: "The `Mcp-Session-Id` is short enough to guess, which lets one client take over another's session. Use a random UUID."},
			charge{kind: lapse.SessionMissing, message: "Sent a request without its session id, the server {answered}, which misleads the client about the cause. Answer with status 400.",
				excuses: []excuse{{who: "the official Go SDK", answers: []audit.Answer{
					{Reaction: audit.ReactionError, Code: -32600, Status: http.StatusOK}, {Reaction: audit.ReactionError, Status: http.StatusOK}}}}},
			charge{kind: lapse.SessionEnded, message: "Sent a request in a session that was deleted, the server {answered}, so a client does not know to start a new one. Answer with status 404.",
				excuses: []excuse{{who: "the official TypeScript SDK's example servers", answers: []audit.Answer{
					{Status: http.StatusBadRequest}, {Reaction: audit.ReactionError, Code: -32000, Status: http.StatusBadRequest}}}}},
			charge{kind: lapse.SessionIssued, message: "The server set `Mcp-Session-Id` on a stateless request, and no such client sends it back. Leave the header out."},
			charge{kind: lapse.LegacyHeader, message: "Sent `Mcp-Session-Id` and `Last-Event-ID`, the stateless server {answered}. Ignore both headers."},
		),
	},
	{
		ID: "protocol/http-header-unchecked", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A request whose `MCP-Protocol-Version` or `Mcp-Method` header is wrong or missing does not get status 400.",
		Reason:  "Gateways route and authorise by these headers, so a server that believes the body instead can be used to slip past them.",
		Source:  legacyHTTPPage + "; " + statelessHTTPPage,
		Before:  exchanged("MCP-Protocol-Version: 1999-01-01", "200 OK", audit.Lapse{Kind: lapse.VersionHeader, Answer: withOK}),
		After:   exchanged("MCP-Protocol-Version: 1999-01-01", "400 Bad Request"),
		check: charging(
			charge{kind: lapse.VersionHeader, message: "Sent an unsupported `MCP-Protocol-Version`, the server {answered}, so the client goes on in a revision that they do not share. Answer with status 400."},
			charge{kind: lapse.HeaderMismatch, message: "Sent a request with {subject}, the server {answered}, so a gateway and the server can disagree on what was asked. Answer with status 400 and error -32020."},
		),
	},
	{
		ID: "protocol/token-unchecked", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "The server demands a bearer token, but takes a made-up one.",
		Reason:  "It looks protected, and anyone can use it.",
		Source:  specPage(revision.Modern, "basic/authorization"),
		Before:  exchanged("Authorization: Bearer made-up", "200 OK", audit.Lapse{Kind: lapse.TokenUnchecked}),
		After:   exchanged("Authorization: Bearer made-up", "401 Unauthorized"),
		check:   charging(charge{kind: lapse.TokenUnchecked, message: "The server refuses a request without a token but served one with a made-up token, so anyone can use it. Verify the token, and answer 401 if it is not valid."}),
	},
	{
		ID: "protocol/authorization-challenge", Category: audit.CategoryProtocol, Severity: audit.Warning,
		Summary: "A server that takes bearer tokens does not tell a client without one how to get it.",
		Reason:  "Clients start to sign in on status 401, find the authorization server in the resource's metadata, and ask for the scope in the challenge.",
		Source:  specPage(revision.Modern, "basic/authorization"),
		Before:  exchanged("POST without a token", "403 Forbidden", audit.Lapse{Kind: lapse.TokenStatus, Subject: "no token", Answer: audit.Answer{Status: http.StatusForbidden}}),
		After:   exchanged("POST without a token", "401 Unauthorized, with resource_metadata and scope in WWW-Authenticate"),
		check: charging(
			charge{kind: lapse.TokenStatus, message: "Sent a request with {subject}, the server {answered}, so clients do not offer to sign in. Answer with status 401."},
			charge{kind: lapse.NoMetadata, message: "No protected resource metadata with `resource` and `authorization_servers` was found, so clients cannot sign in by themselves. Publish it, and name its URL as `resource_metadata` in `WWW-Authenticate`."},
			charge{kind: lapse.NoScope, severity: audit.Info, message: "The `WWW-Authenticate` challenge has no `scope`, so clients ask for every scope there is. Name those that the server needs."},
			charge{kind: lapse.OfflineAccess, severity: audit.Info, message: "The challenge or the metadata names the scope `offline_access`, which concerns the client and not this resource. Leave it out."},
		),
	},
}
