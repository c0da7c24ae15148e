package rules

import "github.com/mcp-referee/mcp-referee/audit"

const (
	registrySource = "The validators of modelcontextprotocol/registry 1.8.41, and its schema of 2025-12-11."
	bundleSource   = "modelcontextprotocol/mcpb, MANIFEST.md."
)

// The rules on what a project says about itself.
var (
	ServerJSONRefused = Rule{
		ID: "package/server-json-refused", Category: audit.CategoryPackage, Severity: audit.Error, Source: registrySource,
		Summary: "`server.json` has something that the MCP Registry refuses.",
		Reason: "The release fails after its package is out. What another registry may take is a warning unless the project runs " +
			"`mcp-publisher`. A missing `$schema` is info.",
		Before: `{"name":"io.github.example/notes","description":"Keeps notes.","version":"^1.2.0"}`,
		After:  `{"name":"io.github.example/notes","description":"Keeps notes.","version":"1.2.0"}`,
	}
	OwnershipUnproven = Rule{
		ID: "package/ownership-unproven", Category: audit.CategoryPackage, Severity: audit.Error, Source: registrySource,
		Summary: "A package that `server.json` lists does not name the server, as `mcpName` on npm or `mcp-name:` in its README on PyPI.",
		Reason:  "The registry looks for that in the published package, so mending it later takes another release.",
		Before:  `{"name":"notes-mcp"}`,
		After:   `{"name":"notes-mcp","mcpName":"io.github.example/notes"}`,
	}
	VersionLags = Rule{
		ID: "package/version-lags", Category: audit.CategoryPackage, Severity: audit.Warning, Source: "Dave-London/Pare#973",
		Summary: "`server.json` has an older version than its package, and no release step rewrites it.",
		Reason:  "The registry refuses a version that it has already, or sends users to the old package.",
		Before:  `{"version":"0.4.0","packages":[{"registryType":"npm","identifier":"notes-mcp","version":"0.4.0"}]}`,
		After:   `{"version":"1.0.0","packages":[{"registryType":"npm","identifier":"notes-mcp","version":"1.0.0"}]}`,
	}
	BundleEntryMissing = Rule{
		ID: "package/bundle-entry-missing", Category: audit.CategoryPackage, Severity: audit.Error, Source: bundleSource,
		Summary: "An MCPB manifest starts a file that the project neither has nor builds.",
		Reason:  "The bundle does not pack, or does not start.",
		Before:  `{"server":{"type":"node","entry_point":"build/index.js"}}`,
		After:   `{"server":{"type":"node","entry_point":"dist/index.js"}}`,
	}
	BundleToolsDiffer = Rule{
		ID: "package/bundle-tools-differ", Category: audit.CategoryPackage, Severity: audit.Warning, Source: bundleSource,
		Summary: "An MCPB manifest declares other tools than the server lists, and does not set `tools_generated`.",
		Reason:  "Users decide by that list whether to install the bundle.",
		Before:  `{"tools":[{"name":"read_note"}]}`,
		After:   `{"tools":[{"name":"read_note"},{"name":"delete_note"}]}`,
	}
	ReferenceStale = Rule{
		ID: "package/docs-stale", Category: audit.CategoryPackage, Severity: audit.Warning, Source: "The project's own markers.",
		Summary: "The tool reference that `mcp-referee docs` keeps in a Markdown file differs from the listing, or lacks a marker.",
		Reason:  "Readers are told of tools and parameters that the server does not have, or not of those that it has.",
		Before:  "<!-- mcp-referee:tools -->\n- **`read`**\n<!-- /mcp-referee:tools -->",
		After:   "<!-- mcp-referee:tools -->\n- **`read_note`**\n<!-- /mcp-referee:tools -->",
	}
)

var manifestRules = []Rule{ServerJSONRefused, OwnershipUnproven, VersionLags, BundleEntryMissing, BundleToolsDiffer, ReferenceStale}
