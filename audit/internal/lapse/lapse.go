// Package lapse names the ways in which a running server can break the protocol, and says which
// revisions rule out each. The client records lapses, and the protocol rules word and weigh them.
// The names are written to catalog files and are part of findings' identities, so none may change.
package lapse

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
)

// The form of messages and results.
const (
	NotJSONRPC           audit.LapseKind = "not-json-rpc"
	NotUTF8              audit.LapseKind = "not-utf-8"
	ResultAndError       audit.LapseKind = "result-and-error"
	ErrorMalformed       audit.LapseKind = "error-malformed"
	ReplyID              audit.LapseKind = "reply-id"
	StrayReply           audit.LapseKind = "stray-reply"
	NotificationAnswered audit.LapseKind = "notification-answered"
	NotificationWithID   audit.LapseKind = "notification-with-id"
	RequestID            audit.LapseKind = "request-id"
	FieldType            audit.LapseKind = "field-type"
	MetaKey              audit.LapseKind = "meta-key"
	TooDeep              audit.LapseKind = "too-deep"
	ForbiddenCode        audit.LapseKind = "forbidden-code"
	DiscouragedCode      audit.LapseKind = "discouraged-code"
)

// What a server sends of its own accord.
const (
	EarlyRequest         audit.LapseKind = "early-request"
	StatelessRequest     audit.LapseKind = "stateless-request"
	NotNegotiated        audit.LapseKind = "not-negotiated"
	LogUndeclared        audit.LapseKind = "log-undeclared"
	LogSecret            audit.LapseKind = "log-secret"
	ProgressUnasked      audit.LapseKind = "progress-unasked"
	NotificationUnasked  audit.LapseKind = "notification-unasked"
	ListenRefused        audit.LapseKind = "listen-refused"
	ListenUnacknowledged audit.LapseKind = "listen-unacknowledged"
	ListenUntagged       audit.LapseKind = "listen-untagged"
	ListenUnasked        audit.LapseKind = "listen-unasked"
)

// Answers to requests, in either era.
const (
	UnknownMethod  audit.LapseKind = "unknown-method"
	UndeclaredList audit.LapseKind = "undeclared-list"
	EmptyList      audit.LapseKind = "undeclared-empty-list"
	BadCursor      audit.LapseKind = "bad-cursor"
	UnstableCursor audit.LapseKind = "unstable-cursor"
)

// The era of initialize.
const (
	Ping           audit.LapseKind = "ping"
	Batch          audit.LapseKind = "batch"
	VersionEchoed  audit.LapseKind = "version-echoed"
	VersionRefused audit.LapseKind = "version-refused"
	VersionOld     audit.LapseKind = "version-old"
)

// The stateless era.
const (
	NoDiscover         audit.LapseKind = "no-discover"
	ResultType         audit.LapseKind = "result-type"
	Anonymous          audit.LapseKind = "anonymous-result"
	CacheTTL           audit.LapseKind = "cache-ttl"
	CacheScope         audit.LapseKind = "cache-scope"
	CacheScopeVaries   audit.LapseKind = "cache-scope-varies"
	MissingMeta        audit.LapseKind = "missing-meta"
	MissingCapability  audit.LapseKind = "missing-capability"
	BadLogLevel        audit.LapseKind = "bad-log-level"
	UnsupportedVersion audit.LapseKind = "unsupported-version"
	InitializeError    audit.LapseKind = "initialize-error"
	NeedsOpening       audit.LapseKind = "needs-opening"
	ListVaries         audit.LapseKind = "list-varies"
	OrderVaries        audit.LapseKind = "order-varies"
	Lingers            audit.LapseKind = "lingers"
	DeprecatedLogging  audit.LapseKind = "deprecated-logging"
)

// HTTP.
const (
	DeprecatedSSE      audit.LapseKind = "deprecated-sse"
	OriginAccepted     audit.LapseKind = "origin-accepted"
	OriginStatus       audit.LapseKind = "origin-status"
	ContentType        audit.LapseKind = "content-type"
	NotificationStatus audit.LapseKind = "notification-status"
	StreamLeftOpen     audit.LapseKind = "stream-left-open"
	StreamUnprimed     audit.LapseKind = "stream-unprimed"
	StreamBuffered     audit.LapseKind = "stream-buffered"
	NoRetry            audit.LapseKind = "no-retry"
	GetStatus          audit.LapseKind = "get-status"
	ReplyOnGet         audit.LapseKind = "reply-on-get"
	EventIDReused      audit.LapseKind = "event-id-reused"
	SessionIDInvalid   audit.LapseKind = "session-id-invalid"
	SessionIDShort     audit.LapseKind = "session-id-short"
	SessionMissing     audit.LapseKind = "session-missing"
	SessionEnded       audit.LapseKind = "session-ended"
	VersionHeader      audit.LapseKind = "version-header"
	HeaderMismatch     audit.LapseKind = "header-mismatch"
	SessionIssued      audit.LapseKind = "session-issued"
	LegacyVerb         audit.LapseKind = "legacy-verb"
	LegacyHeader       audit.LapseKind = "legacy-header"
	TokenStatus        audit.LapseKind = "token-status"
	TokenUnchecked     audit.LapseKind = "token-unchecked"
	NoMetadata         audit.LapseKind = "no-resource-metadata"
	NoScope            audit.LapseKind = "no-scope"
	OfflineAccess      audit.LapseKind = "offline-access"
)

// Binds reports whether a published revision rules out a kind of lapse.
func Binds(kind audit.LapseKind, version string) bool {
	first, last := revision.First, revision.Modern
	switch kind {
	case RequestID, EarlyRequest, LogUndeclared, Ping, VersionEchoed, VersionRefused, VersionOld:
		last = revision.Legacy
	case Batch:
		first, last = revision.Streamable, revision.Streamable
	case GetStatus, ReplyOnGet, EventIDReused, SessionIDInvalid, SessionIDShort, SessionMissing, SessionEnded:
		first, last = revision.Streamable, revision.Legacy
	case VersionHeader:
		first, last = revision.Titles, revision.Legacy
	case StreamUnprimed, NoRetry:
		first, last = revision.Legacy, revision.Legacy
	case NotUTF8, DeprecatedSSE, ContentType, NotificationStatus, StreamLeftOpen, TokenStatus, TokenUnchecked:
		first = revision.Streamable
	case MetaKey, NoMetadata:
		first = revision.Titles
	case OriginStatus, NoScope:
		first = revision.Legacy
	case ForbiddenCode, DiscouragedCode, StatelessRequest, NotificationUnasked,
		ListenRefused, ListenUnacknowledged, ListenUntagged, ListenUnasked,
		NoDiscover, ResultType, Anonymous, CacheTTL, CacheScope, CacheScopeVaries,
		MissingMeta, MissingCapability, BadLogLevel, UnsupportedVersion, InitializeError,
		NeedsOpening, ListVaries, OrderVaries, Lingers, DeprecatedLogging,
		StreamBuffered, HeaderMismatch, SessionIssued, LegacyVerb, LegacyHeader, OfflineAccess:
		first = revision.Modern
	default:
	}
	return first <= version && version <= last
}

// CutMark stands, with a hash of it, where a value of a TooDeep item was.
const CutMark = "cut by mcp-referee: nested too deep: "
