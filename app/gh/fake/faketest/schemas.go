package faketest

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

type schemas struct {
	api   routers.Router
	sarif *jsonschema.Schema
}

// loaded keeps schemas by directory, since reading them takes longer than most tests.
var loaded = struct {
	sync.Mutex
	byDir map[string]*schemas
}{byDir: map[string]*schemas{}}

func schemasIn(dir string) (*schemas, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if s := loaded.byDir[dir]; s != nil {
		return s, nil
	}
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(dir, "github", "openapi.json"))
	if err != nil {
		return nil, fmt.Errorf("load the OpenAPI description: %w", err)
	}
	doc.Servers = nil // or only api.github.com would match
	api, err := gorillamux.NewRouter(doc)
	if err != nil {
		return nil, fmt.Errorf("route the OpenAPI description: %w", err)
	}
	sarif, err := jsonschema.NewCompiler().Compile(filepath.Join(dir, "github", "sarif-schema-2.1.0.json"))
	if err != nil {
		return nil, fmt.Errorf("load the SARIF schema: %w", err)
	}
	loaded.byDir[dir] = &schemas{api, sarif}
	return loaded.byDir[dir], nil
}

func (s *schemas) validate(req *http.Request) error {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	if err := s.validateOperation(req, body); err != nil {
		return fmt.Errorf("breaks GitHub's OpenAPI description: %w", err)
	}
	if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/code-scanning/sarifs") {
		if err := s.validateSARIF(body); err != nil {
			return fmt.Errorf("breaks the SARIF schema: %w", err)
		}
	}
	return nil
}

func (s *schemas) validateOperation(original *http.Request, body []byte) error {
	if original.Method == http.MethodGet && undescribed.MatchString(original.URL.Path) {
		return nil
	}
	// ghinstallation sends null for a token of full scope, and GitHub takes it.
	if strings.HasSuffix(original.URL.Path, "/access_tokens") && string(bytes.TrimSpace(body)) == "null" {
		body = []byte("{}")
	}
	target := describedPath(original.URL) + "?" + original.URL.RawQuery
	req, err := http.NewRequestWithContext(context.Background(), original.Method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = original.Header
	route, params, err := s.api.FindRoute(req)
	if err != nil {
		return err
	}
	options := &openapi3filter.Options{SkipSettingDefaults: true}
	// The default message prints the whole schema and the whole value.
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return "/" + strings.Join(err.JSONPointer(), "/") + ": " + err.Reason
	})
	return openapi3filter.ValidateRequest(req.Context(), &openapi3filter.RequestValidationInput{
		Request: req, PathParams: params, Route: route, Options: options,
	})
}

// refRoute captures a parameter that may hold slashes, and what comes before it.
var refRoute = regexp.MustCompile(`^(/repos/[^/]+/[^/]+/(?:compare|contents|git/ref)/)(.+)$`)

// undescribed are requests that GitHub takes and the trimmed description has no route for.
var undescribed = regexp.MustCompile(`^/api/v3/repos/[^/]+/[^/]+/activity$`)

// describedPath is the path as the description has it: no Enterprise prefix, and a ref as one segment.
func describedPath(u *url.URL) string {
	path := strings.TrimPrefix(u.EscapedPath(), "/api/v3")
	if m := refRoute.FindStringSubmatch(path); m != nil {
		return m[1] + strings.ReplaceAll(m[2], "/", "%2F")
	}
	return path
}

func (s *schemas) validateSARIF(body []byte) error {
	var upload struct {
		SARIF string `json:"sarif"`
	}
	if err := json.Unmarshal(body, &upload); err != nil {
		return err
	}
	inflated, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(upload.SARIF)))
	if err != nil {
		return err
	}
	log, err := jsonschema.UnmarshalJSON(inflated)
	if err != nil {
		return err
	}
	return s.sarif.Validate(log)
}
