package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "rewrite the JSON Schema")

const schemaFile = "../../docs/config.schema.json"

func TestTheSchemaIsFresh(t *testing.T) {
	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(configSchema()); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(schemaFile, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%s is out of date (%v); run: go test ./audit/config -run IsFresh -update", schemaFile, err)
	}
}

// The reader names all of a mapping's keys when it meets one that is like none of them.
func TestTheSchemaHasTheKeysThatAreRead(t *testing.T) {
	var walk func(s *schema, file string)
	walk = func(s *schema, file string) {
		if s.Items != nil {
			walk(s.Items, strings.Replace(file, "HERE", "[HERE]", 1))
		}
		if s.AdditionalProperties != closed || strings.Contains(file, "rules") {
			return
		}
		_, err := Parse([]byte(strings.Replace(file, "HERE", "{zzzzzzzzzzzzzzzzzzzzzzzzzzzzzz: 1}", 1)))
		if err == nil {
			t.Fatalf("%s takes any key", file)
		}
		_, named, _ := strings.Cut(strings.Trim(err.Error(), "`."), "Use one of `")
		read, described := slices.Sorted(strings.SplitSeq(named, "`, `")), slices.Sorted(maps.Keys(s.Properties))
		if !slices.Equal(read, described) {
			t.Errorf("in %s the reader has %q, and the schema %q", file, read, described)
		}
		for key, inner := range s.Properties {
			walk(inner, strings.Replace(file, "HERE", "{"+key+": HERE}", 1))
		}
	}
	walk(configSchema(), "HERE")
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	valid := append(manualExamples(t), everyKey, "", "gate:\nservers:", "gate: {fail-on: }", "servers: [{name: 12, build: true, install: }]",
		"servers: [{dockerfile: Dockerfile, build: }]", "servers: [{url: 'ws://[::1]:80'}]", "contracts: [{tools: 7, requires: [1]}]",
		"calls: [{tool: a, expect-error: -32602}]")
	invalid := []string{
		"colour: red", "gate: {fail-on: off}", "gate: {min-score: 101}", "gate: {max-tokens: 1.5}", "gate: {accept: all}", "gate: {breaking: no}",
		"servers: {name: x}", "servers: [{start: [a]}]", "servers: [{runtime: ruby}]", "servers: [{env: {A-B: c}}]", "servers: [{dockerfile: D, build: make}]",
		"servers: [{url: 'https://example.com'}]", "servers: [{url: 'http://localhost.example.com'}]", "clients: [emacs]", "code-scanning: on",
		"rules: {tools/none: off}", "rules: {tools/title-missing: loud}", "rules: {tools/title-missing: }", "ignore: [{name: x}]", "ignore: [{rule: }]",
		"ignore: [{rule: '*', name: }]", "ignore: [{rule: '*', name: ''}]", "ignore: [{rule: '*', server: ' '}]",
		"ignore: [{rule: '*', pointer: }]", "ignore: [{rule: '*', pointer: q}]",
		"contracts: [{closed-schema: true}]", "contracts: [{tools: a, closed-schema: 'true'}]", "contracts: [{tools: a, annotations: {safe: true}}]",
		"calls: [{arguments: {}}]", "calls: [{tool: 'a*'}]", "calls: [{tool: a, arguments: [1]}]", "calls: [{tool: a, expect: {a: 1}}]",
		"calls: [{tool: a, expect-error: true}]",
	}
	for i, file := range slices.Concat(valid, invalid) {
		asJSON, err := yaml.YAMLToJSON([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		if err != nil {
			t.Fatal(err)
		}
		_, byReader := Parse([]byte(file))
		if bySchema, want := compiled.Validate(value), i < len(valid); (byReader == nil) != want || (bySchema == nil) != want {
			t.Errorf("%s\nwant valid: %t\nthe reader: %v\nthe schema: %v", file, want, byReader, bySchema)
		}
	}
}

// manualExamples gives the configs that the manual shows.
func manualExamples(t *testing.T) (examples []string) {
	t.Helper()
	pages, _ := filepath.Glob("../../docs/*.md")
	example := regexp.MustCompile("(?s)```yaml\n((?:" + strings.Join(slices.Collect(maps.Keys(configSchema().Properties)), "|") + "):.*?)```")
	for _, page := range pages {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range example.FindAllSubmatch(content, -1) {
			examples = append(examples, string(match[1]))
		}
	}
	if len(examples) == 0 {
		t.Fatal("the manual shows no config")
	}
	return examples
}
