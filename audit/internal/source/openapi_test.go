package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

const pantryAPI = `openapi: 3.1.0
paths:
  /shelves/{shelfId}/jars:
    parameters:
      - {in: path, name: shelfId}
    get:
      operationId: listJars
      summary: List the jars of a shelf
      parameters:
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          content: {application/json: {schema: {$ref: 'jar.yaml'}}}
    post:
      summary: Add a jar
      requestBody:
        content:
          application/json:
            schema:
              allOf: [{$ref: '#/components/schemas/Loop'}, {$ref: 'jar.yaml'}]
  /labels:
    delete:
      operationId: removeEveryLabelThatHasFadedInTheSun
      description: Peels them off.
    put:
      operationId: op17
      summary: Print new labels for all jars
components:
  parameters:
    Limit:
      name: page-size
  schemas:
    Loop:
      allOf: [{$ref: '#/components/schemas/Loop'}]
`

const jarSchema = `properties:
  lids:
    items:
      properties:
        "größe": {type: string}
`

const swaggerAPI = `{"swagger": "2.0", "paths": {"/jars": {"post": {
  "operationId": "addJar",
  "parameters": [{"in": "body",
    "name": "jar", "schema": {"$ref": "#/definitions/Jar"}}]}}},
 "definitions": {"Jar": {"description": "\ud83e\uded9", "properties": {
   "label": {}}}}}`

func TestToolsFromOpenAPI(t *testing.T) {
	yaml := tree{"docs/api.yml": pantryAPI, "docs/jar.yaml": jarSchema, "server.py": "mcp = FastMCP.from_openapi(spec)\nSKIP = 'listJars'\n"}
	large := tree{"spec.json": strings.Replace(swaggerAPI, "{", `{"x":"`+strings.Repeat("x", 3<<20)+`",`, 1)}
	handWritten := tree{"api.yml": pantryAPI, "a.ts": `server.registerTool("listJars", {}, run);`}
	bomb := []byte("openapi: 3.0.0\na0: &a0 [x]\n")
	for i := range 40 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	hostile := tree{"api.yml": string(bomb) +
		"paths: {/a: {$ref: '#/paths/~1a'}, /b: {$ref: '../../b.yml'}, /c: {get: &c {parameters: [*a40, *c, {$ref: 'a b'}]}}}"}
	const in = "/inputSchema/properties/"
	for _, c := range []struct {
		files                                        tree
		name, description, properties, pointer, want string
	}{
		{yaml, "listJars", "", "", "/annotations", "item docs/api.yml:7 operationId"},
		{yaml, "list_jars", "", "", "/description", "exact docs/api.yml:8 summary"},
		{yaml, "pantry-list-jars", "", `"shelf_id":{}`, in + "shelf_id", "exact docs/api.yml:5 name"},
		{yaml, "listJars", "", `"pageSize":{}`, in + "pageSize/maximum", "exact docs/api.yml:31 name"},
		{yaml, "listJars", "", "", "/outputSchema/properties/lids", "exact docs/jar.yaml:2 lids"},
		{yaml, "listJars", "", "", in + "query/properties/page-size", "exact docs/api.yml:31 name"},
		{yaml, "listJars", "", "", in + "unknown", "item docs/api.yml:7 operationId"},
		{yaml, "post_shelves_by_shelfId_jars", "", "", "", "item docs/api.yml:14 post"},
		{yaml, "post-shelves-jars", "", `"lids":{}`, in + "lids/items/properties/größe", "exact docs/jar.yaml:5 größe"},
		{yaml, "Add_a_jar", "", `"requestBody":{}`, in + "requestBody/properties/lids", "exact docs/jar.yaml:2 lids"},
		{yaml, "remove_every_label_that_3fa9", "Peels them off.", "", "/name", "exact docs/api.yml:23 operationId"},
		{yaml, "relabel", "Print new labels for all jars", "", "", "item docs/api.yml:26 operationId"},
		{yaml, "never_list_jars", "Another tool.", `"other":{}`, "", "file server.py:1"},
		{large, "add_jar", "", `"label":{}`, in + "label", "exact spec.json:6 label"},
		{tree{"a.json": swaggerAPI}, "addJar", "", `"jar":{}`, "/inputSchema/$defs/Jar/properties/label", "exact a.json:6 label"},
		{handWritten, "listJars", "", "", "", `item a.ts:1 "listJars"`},
		{hostile, "get_c", "", "", in + "x", "item api.yml:43 get"},
	} {
		catalog := listing(t, fmt.Sprintf(`{"tools":[{"name":%q,"description":%q,"inputSchema":{"properties":{%s}}}]}`, c.name, c.description, c.properties))
		request := Request{Root: c.files.write(t), Dir: ".", Catalog: catalog, Findings: []audit.Finding{tool(c.name, c.pointer)}}
		if got := show(t, request.Root, mustLocate(t, request).Places[0].Location); got != c.want {
			t.Errorf("%s%s: got %s, want %s", c.name, c.pointer, got, c.want)
		}
	}
}
