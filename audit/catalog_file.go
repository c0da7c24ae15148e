package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const catalogVersion = 1

// MaxCatalogBytes is the size of the largest file that ParseCatalog reads.
const MaxCatalogBytes = 256 << 20

// Encode writes the catalog as a file that ParseCatalog reads back. Secrets are masked in it.
func (c *Catalog) Encode() ([]byte, error) {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		Version int `json:"version"`
		*Catalog
	}{catalogVersion, c})
	return secret.MaskJSON(file.Bytes()), err
}

// ParseCatalog reads a saved catalog. It also takes one tool, a bare array of tools, the result of
// tools/list, and JSON-RPC replies: one, an array, one after another, or a stream of events.
func ParseCatalog(file []byte) (*Catalog, error) {
	if len(file) > MaxCatalogBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB, which is past what any server needs; audit it in parts", MaxCatalogBytes>>20)
	}
	data, err := text.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("the file is neither UTF-8 nor UTF-16: %w", err)
	}
	root, err := catalogRoot(data)
	if err != nil {
		return nil, err
	}
	if version := root.Get("version"); version != nil && root.Get("observations") != nil {
		// A tool that rewrites JSON may turn 1 into 1.0 or "1".
		if number, _ := strconv.ParseFloat(strings.Trim(version.Canonical(), `"`), 64); number != catalogVersion {
			return nil, fmt.Errorf("the catalog has format version %s and this program reads version %d; upgrade it, or save the catalog again",
				text.Quote(version.Canonical()), catalogVersion)
		}
	}
	catalog, err := catalogFrom(root)
	if err != nil {
		return nil, err
	}
	hasList := slices.ContainsFunc(ListKinds(), func(kind Kind) bool { return *catalog.List(kind) != nil })
	if !hasList && catalog.Capabilities == nil && catalog.Observations == nil {
		return nil, errors.New("the file has none of the keys tools, resources, resourceTemplates and prompts; make a catalog with `audit --save-catalog FILE`")
	}
	return catalog, nil
}

func catalogFrom(root *jsontree.Value) (*Catalog, error) {
	catalog := &Catalog{
		ServerInfo:      root.Get("serverInfo").Raw(),
		ProtocolVersion: root.Get("protocolVersion").Raw(),
		Capabilities:    root.Get("capabilities").Raw(),
		Instructions:    root.Get("instructions").Raw(),
	}
	for _, kind := range ListKinds() {
		list := root.Get(kind.ListKey())
		if list.IsSet() && !list.IsArray() {
			return nil, fmt.Errorf("`%s` must be an array, but is %s", kind.ListKey(), text.Quote(list.Canonical()))
		}
		*catalog.List(kind) = rawItems(list)
	}
	observed := root.Get("observations")
	if !observed.IsSet() {
		return catalog, nil
	}
	catalog.Observations = &Observations{}
	if !observed.IsObject() || json.Unmarshal([]byte(observed.Canonical("otherEra")), catalog.Observations) != nil {
		return nil, errors.New("`observations` is not as `audit --save-catalog` writes it; save the catalog again")
	}
	var err error
	if other := observed.Get("otherEra"); other.IsSet() {
		catalog.Observations.OtherEra, err = catalogFrom(other)
	}
	return catalog, err
}

// ListKey is the key under which a list result, and a catalog file, holds items of this kind.
func (k Kind) ListKey() string {
	if k == KindTemplate {
		return "resourceTemplates"
	}
	return string(k) + "s"
}

func rawItems(list *jsontree.Value) []json.RawMessage {
	if !list.IsArray() {
		return nil
	}
	items := make([]json.RawMessage, len(list.Items()))
	for i, item := range list.Items() {
		items[i] = item.Raw()
	}
	return items
}
