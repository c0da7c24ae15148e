package scan

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// URL audits a running server over Streamable HTTP, HTTP+SSE or WebSocket, whichever it speaks.
// header and base may be nil. No result or error holds a header's value, or the address's
// credentials or query.
func (s Scanner) URL(ctx context.Context, address string, header http.Header, base *audit.Catalog) (*Result, error) {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Hostname() == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, endpoint.Scheme) {
		return nil, errors.New("the server's URL must start with http://, https://, ws:// or wss:// and name a host, as in http://127.0.0.1:3000/mcp")
	}
	if err := checkHeader(header); err != nil {
		return nil, err
	}
	rememberForURL(endpoint, header)
	s.progress("connecting to %s://%s", endpoint.Scheme, text.Line(endpoint.Host))
	result, err := s.live(ctx, s.collector(mcp.Remote(mcp.Endpoint{URL: endpoint, Header: header})), base)
	if err == nil && s.AllowCalls && slices.ContainsFunc(s.Policy.Calls, func(call audit.Call) bool { return call.Deterministic }) {
		result = result.WithNotice("A server at a URL cannot be restarted, so `deterministic` was checked on a new connection and not in a fresh process.")
	}
	return result, err
}

// protocolHeaders are the client's to set.
var protocolHeaders = []string{"accept", "content-type", "content-length", "mcp-session-id", "mcp-protocol-version", "mcp-method", "last-event-id"}

func checkHeader(header http.Header) error {
	for name, values := range header {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			// What stands for the name may well be a value.
			return errors.New("a header's name may hold only letters, digits and signs such as -; write it as in 'Authorization: Bearer TOKEN'")
		case slices.Contains(protocolHeaders, strings.ToLower(name)):
			return fmt.Errorf("the header %s is part of the protocol, and is set for each request; leave it out", name)
		case slices.ContainsFunc(values, func(value string) bool { return !httpguts.ValidHeaderFieldValue(value) }):
			return fmt.Errorf("the value of the header %s holds a line break or a control character; remove it", name)
		}
	}
	return nil
}
