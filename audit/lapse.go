package audit

// Transport is the way in which a server was reached.
type Transport string

// The transports.
const (
	TransportStdio      Transport = "stdio"
	TransportStreamable Transport = "streamable-http"
	TransportSSE        Transport = "http+sse"
	TransportWebSocket  Transport = "websocket"
)

// Lapse is something that a running server did and that its revision of the protocol rules out.
// It holds nothing that differs from run to run, such as an id, a port or an error's text.
type Lapse struct {
	Kind LapseKind `json:"kind"`
	// Subject is the method, field or header concerned, for a kind that can have several.
	Subject string `json:"subject,omitempty"`
	Answer  Answer `json:"answer,omitzero"`
}

// LapseKind names one way of breaking one requirement.
type LapseKind string

// Answer is what came of a request.
type Answer struct {
	// Reaction is empty when an HTTP status is all there is.
	Reaction Reaction `json:"reaction,omitempty"`
	// Code is that of a JSON-RPC error.
	Code int `json:"code,omitempty"`
	// Status is zero unless the request was an HTTP exchange of its own.
	Status int `json:"status,omitempty"`
}

// Reaction is the sort of an Answer.
type Reaction string

// The reactions. ReactionExit also stands for a dropped connection.
const (
	ReactionResult  Reaction = "result"
	ReactionError   Reaction = "error"
	ReactionSilence Reaction = "silence"
	ReactionExit    Reaction = "exit"
)
