package mcp

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
)

const wellKnownMetadata = "/.well-known/oauth-protected-resource"

var challengeParameter = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]*))`)

// probeAuthorization is for a server that the user gave a bearer token for. The protocol says
// nothing of other schemes.
func (p *prober) probeAuthorization(ctx context.Context, with resend) {
	if scheme, _, _ := strings.Cut(p.httpConn.header.Get("Authorization"), " "); !strings.EqualFold(scheme, "Bearer") {
		return
	}
	anonymous := with(map[string]string{"Authorization": ""})
	if anonymous.served() || anonymous.Status == 0 {
		return
	}
	p.require(anonymous.Status == http.StatusUnauthorized, protocol.TokenStatus, "no token", anonymous.outcome)
	if wrong := with(map[string]string{"Authorization": "Bearer mcp-referee-not-a-token"}); wrong.served() {
		p.record(protocol.TokenUnchecked, "")
	} else {
		p.require(wrong.Status == http.StatusUnauthorized, protocol.TokenStatus, "an invalid token", wrong.outcome)
	}
	if anonymous.Status == http.StatusUnauthorized && p.applies(protocol.NoMetadata) {
		p.probeChallenge(ctx, parseChallenge(anonymous.header))
	}
}

func parseChallenge(header http.Header) map[string]string {
	parameters := map[string]string{}
	for _, match := range challengeParameter.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		parameters[strings.ToLower(match[1])] = cmp.Or(match[2], match[3])
	}
	return parameters
}

func (p *prober) probeChallenge(ctx context.Context, challenge map[string]string) {
	metadata, known := p.findMetadata(ctx, challenge["resource_metadata"])
	if known && (!metadata.Get("resource").HasText() || len(metadata.Get("authorization_servers").Items()) == 0) {
		p.record(protocol.NoMetadata, "")
		return // Without an authorization server, there is nobody to ask for a scope.
	}
	scopes := strings.Fields(challenge["scope"])
	p.expect(len(scopes) > 0, protocol.NoScope, "")
	p.expect(!slices.Contains(append(scopes, metadata.Get("scopes_supported").Texts()...), "offline_access"), protocol.OfflineAccess, "")
}

// findMetadata looks where a client would. Nothing is known of metadata on another origin, which is not fetched.
func (p *prober) findMetadata(ctx context.Context, pointer string) (metadata *jsontree.Value, known bool) {
	places := []string{pointer}
	if pointer == "" && p.revision() == revision.Titles {
		return nil, true // That revision has no other way to find it.
	} else if pointer == "" {
		places = []string{wellKnownMetadata + strings.TrimSuffix(p.httpConn.url.EscapedPath(), "/"), wellKnownMetadata}
	}
	for _, place := range places {
		address, err := p.httpConn.url.Parse(place)
		if err != nil {
			continue
		}
		if !p.httpConn.owns(address) {
			return nil, false
		}
		if metadata, err = p.fetchJSON(ctx, address); metadata != nil || err != nil {
			return metadata, err == nil
		}
	}
	return nil, true
}

// fetchJSON sends no credentials, and gives nil for anything but a JSON object.
func (p *prober) fetchJSON(ctx context.Context, address *url.URL) (*jsontree.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	request := p.httpConn.newRequest(ctx, http.MethodGet, address, nil)
	request.Header = http.Header{"Accept": {"application/json"}}
	response, err := p.httpConn.do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := readBody(response)
	if value := jsontree.Lenient(body); isSuccess(response.StatusCode) && value.IsObject() {
		return value, nil
	}
	return nil, err
}
