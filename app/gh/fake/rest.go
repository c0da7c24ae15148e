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
	"unicode/utf8"
)

// maxBodyBytes leaves room for the largest SARIF upload, in base64.
const maxBodyBytes = 32 << 20

// apiVersions starts with the default.
var apiVersions = []string{"2022-11-28", "2026-03-10"}

// parameters are those of a query that some route implements.
var parameters = []string{"after", "check_name", "cursor", "filter", "page", "per_page", "ref", "state"}

// call is one REST request.
type call struct {
	github   *GitHub
	req      *http.Request
	body     []byte
	header   http.Header // of the response
	token    token
	tokenErr error // why token is zero
	repo     *Repo
	pull     *Pull
}

// handler gives the body of its answer. That is encoded after the repository is unlocked, so it must share nothing that changes.
type handler func(*call) (any, error)

// rest wraps a handler in what all routes share: common checks, faults, the record and JSON.
func (g *GitHub) rest(success int, h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		c := &call{github: g, req: req, header: w.Header(), tokenErr: errBadCredentials}
		if scheme, credential := authorization(req); scheme == "token" || scheme == "bearer" {
			c.token, c.tokenErr = g.useToken(credential)
		}
		var answer any
		err := c.admit()
		if err == nil {
			err = g.withFaults(req, c.header, func() (err error) {
				answer, err = h(c)
				return err
			})
		}
		status := success
		if err != nil {
			failure := asAPIError(err)
			status, answer = failure.status, failure.json()
		}
		g.record(req, c.token, status, err)
		c.header.Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // It fails only for 204, which has no body, or if the client has gone.
	})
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

// decode reads the JSON body.
func (c *call) decode(into any) error {
	if !json.Valid(c.body) || !utf8.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalidRequest("For 'properties/%s', a value of type %s is not allowed.", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return invalidRequest("%v", err)
	}
	return nil
}

// pathID is 0, which identifies nothing, when the segment is not a number.
func (c *call) pathID() int64 {
	n, _ := strconv.ParseInt(c.req.PathValue("id"), 10, 64)
	return n
}

func (c *call) query(name string) string { return c.req.URL.Query().Get(name) }
