package fake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxBodyBytes leaves room for the largest SARIF upload, in base64.
const maxBodyBytes = 32 << 20

// apiVersions starts with the default.
var apiVersions = []string{"2022-11-28", "2026-03-10"}

// parameters are those of a query that some route implements. Any other is refused, so that none is ignored unnoticed.
var parameters = []string{"after", "check_name", "cursor", "filter", "page", "per_page", "ref", "state"}

// call is one REST request.
type call struct {
	github   *GitHub
	req      *http.Request
	body     []byte
	header   http.Header // of the response
	token    grant
	tokenErr error // why token is zero
	repo     *Repo
}

// reply is encoded after the repository is unlocked, so body must share nothing that changes.
type reply struct {
	status int
	body   any
}

type handler func(*call) (reply, error)

// rest wraps a handler in what all routes share: common checks, faults, the record and JSON.
func (g *GitHub) rest(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		c := &call{github: g, req: req, header: w.Header(), tokenErr: errBadCredentials}
		c.header.Set("X-GitHub-Enterprise-Version", enterpriseVersion)
		if scheme, credential := authorization(req); scheme == "token" || scheme == "bearer" {
			c.token, c.tokenErr = g.useToken(credential)
		}
		var answer reply
		err := c.admit()
		if err == nil {
			err = g.withFaults(req, c.header, func() (err error) {
				answer, err = h(c)
				return err
			})
		}
		if err != nil {
			failure := asAPIError(err)
			answer = reply{failure.status, failure.json()}
		}
		g.record(req, c.token, answer.status, err)
		answer.write(w)
	})
}

// write can fail only if the client has gone.
func (r reply) write(w http.ResponseWriter) {
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body)
}

// readBody abandons a request whose client died while sending it, which then has no effect and no record.
func readBody(req *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(req.Body, maxBodyBytes+1))
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if len(body) > maxBodyBytes {
		return nil, refuse(http.StatusRequestEntityTooLarge, "Payload Too Large")
	}
	return body, nil
}

// admit reads the body and makes the checks that do not depend on the route.
func (c *call) admit() error {
	var err error
	if c.body, err = readBody(c.req); err != nil {
		return err
	}
	if c.req.UserAgent() == "" {
		return refuse(http.StatusForbidden, "Request forbidden by administrative rules. Please make sure your request has a User-Agent header.")
	}
	version := cmp.Or(c.req.Header.Get("X-GitHub-Api-Version"), apiVersions[0])
	if !slices.Contains(apiVersions, version) {
		return refuse(http.StatusBadRequest, "The version specified in the X-GitHub-Api-Version header is not supported: "+version)
	}
	c.header.Set("X-GitHub-Api-Version-Selected", version)
	if accept := c.req.Header.Get("Accept"); strings.HasSuffix(accept, ".diff") || strings.HasSuffix(accept, ".patch") {
		return refuse(http.StatusNotAcceptable, "This server answers in JSON only. GitHub refuses this media type for large changes.")
	}
	for name := range c.req.URL.Query() {
		if !slices.Contains(parameters, name) {
			return refuse(http.StatusBadRequest, "This server does not implement the parameter "+name)
		}
	}
	if validate := c.github.options.Validate; validate != nil {
		req := c.req.Clone(c.req.Context())
		req.Body = io.NopCloser(bytes.NewReader(c.body))
		if err := validate(req); err != nil {
			return invalidRequest("%v", err)
		}
	}
	return nil
}

// decode reads the JSON body. Like GitHub, it ignores unknown keys.
func (c *call) decode(into any) error {
	err := json.Unmarshal(c.body, into)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed || !utf8.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalidRequest("For 'properties/%s', a value of type %s is not allowed.", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return invalidRequest("%v", err)
	}
	return nil
}

// pathNumber is 0, which identifies nothing, when the segment is not a number.
func (c *call) pathNumber(name string) int64 {
	n, _ := strconv.ParseInt(c.req.PathValue(name), 10, 64)
	return n
}

func (c *call) query(name string) string { return c.req.URL.Query().Get(name) }

// choice reads a query parameter that is absent or one of the given values.
func (c *call) choice(name string, values ...string) (string, error) {
	value := c.query(name)
	if value != "" && !slices.Contains(values, value) {
		return "", notAMember(value, values...)
	}
	return value, nil
}
