package rules

import "github.com/mcp-referee/mcp-referee/audit"

// GoInstall is about a module that users install with the go command.
var GoInstall = Rule{
	ID: "package/go-install", Category: audit.CategoryPackage, Severity: audit.Error,
	Source:  "hashicorp/terraform-mcp-server#331, isaacphi/mcp-language-server#20, smart-mcp-proxy/mcpproxy-go#256",
	Summary: "The checkout builds, but `go install` at a version cannot.",
	Reason:  "At a version, `go` takes only what is committed, under the module's own path, and refuses `replace` and `exclude`.",
	Before:  "require example.com/kit v1.2.0\nreplace example.com/kit => ../kit",
	After:   "require example.com/kit v1.2.0",
}
