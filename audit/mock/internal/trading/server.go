// Package trading is the worked example for contracts: a server with the interface of a broker and
// none of its powers. It speaks revision 2026-07-28 on a stream, and uses no SDK, so that it has no
// network client even by way of an import.
package trading

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
)

const (
	version      = "2026-07-28"
	maxLineBytes = 1 << 20
	instructions = "A mock of a trading desk, with synthetic data. Find an idea with list_signals and price it with preview_order. " +
		"confirm_order shows what a real order would need, and always refuses: nothing here can trade."
)

// The error codes that the protocol prescribes.
const (
	parseError         = -32700
	invalidRequest     = -32600
	methodNotFound     = -32601
	invalidParams      = -32602
	unsupportedVersion = -32022
)

type request struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

type params struct {
	Meta struct {
		Version      string                     `json:"io.modelcontextprotocol/protocolVersion"`
		Capabilities map[string]json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
	} `json:"_meta"`
	// Offered is the version of an initialize.
	Offered   string    `json:"protocolVersion"`
	Cursor    *string   `json:"cursor"`
	Name      string    `json:"name"`
	Arguments arguments `json:"arguments"`
}

type response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Result  object          `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    object `json:"data,omitempty"`
}

// object is JSON on its way out.
type object map[string]any

// Serve answers one request on each line, until the input or the context ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	done := make(chan error, 1)
	go func() { done <- serve(in, out) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}

func serve(in io.Reader, out io.Writer) error {
	lines, replies := bufio.NewScanner(in), json.NewEncoder(out)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if reply, due := respond(lines.Bytes()); due {
			if err := replies.Encode(reply); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// respond also reports whether a reply is due.
func respond(line []byte) (response, bool) {
	reply := response{JSONRPC: "2.0"}
	var r request
	switch err := json.Unmarshal(line, &r); {
	case !json.Valid(line):
		reply.Error = &failure{Code: parseError, Message: "This line is not JSON."}
		return reply, len(bytes.TrimSpace(line)) > 0
	case err != nil || r.JSONRPC != "2.0" || r.Method == "" || string(r.ID) == "null":
		reply.Error = &failure{Code: invalidRequest, Message: "Send one JSON-RPC 2.0 request on each line."}
	case r.ID == nil:
		return reply, false
	default:
		reply.Result, reply.Error = handle(r)
	}
	if string(r.ID) != "null" {
		reply.ID = r.ID
	}
	if reply.Result != nil {
		reply.Result["resultType"] = "complete"
		reply.Result["_meta"] = object{"io.modelcontextprotocol/serverInfo": object{"name": "mock-trading", "version": "1.0.0"}}
	}
	return reply, true
}

func handle(r request) (object, *failure) {
	var p params
	malformed := r.Params != nil && json.Unmarshal(r.Params, &p) != nil
	switch {
	case r.Method == "initialize":
		return nil, unsupported(p.Offered, "This server speaks only MCP "+version+", which has no initialize. "+
			"To migrate, call server/discover, and send the version and the client's capabilities in the _meta of each request.")
	case p.Meta.Version != "" && p.Meta.Version != version:
		return nil, unsupported(p.Meta.Version, "This server speaks only MCP "+version+".")
	case p.Meta.Version == "" || p.Meta.Capabilities == nil:
		return nil, &failure{Code: invalidParams, Message: "Each request needs io.modelcontextprotocol/protocolVersion and " +
			"io.modelcontextprotocol/clientCapabilities in its _meta."}
	case malformed:
		return nil, &failure{Code: invalidParams, Message: "A parameter has the wrong type."}
	}
	switch r.Method {
	case "server/discover":
		return cacheable(object{"supportedVersions": []string{version}, "capabilities": object{"tools": object{}}, "instructions": instructions}), nil
	case "tools/list":
		if p.Cursor != nil {
			return nil, &failure{Code: invalidParams, Message: "The list has one page; leave out the cursor."}
		}
		return cacheable(object{"tools": listing()}), nil
	case "tools/call":
		return call(p.Name, p.Arguments)
	}
	return nil, &failure{Code: methodNotFound, Message: "This server has only server/discover, tools/list and tools/call."}
}

func unsupported(requested, message string) *failure {
	return &failure{unsupportedVersion, message, object{"supported": []string{version}, "requested": requested}}
}

func cacheable(result object) object {
	const hourInMilliseconds = 3_600_000
	result["ttlMs"], result["cacheScope"] = hourInMilliseconds, "public"
	return result
}
