package rules

import "github.com/mcp-referee/mcp-referee/audit"

// The rules about the package as users install it.
var (
	PackageBroken = Rule{
		ID: audit.RulePackageBroken, Category: audit.CategoryPackage, Severity: audit.Error, Source: "veithly/rss-mcp#3, dearlordylord/huly-mcp#9",
		Summary: "The checkout works, but its package does not pack, install, start or list.",
		Reason:  "Users get the packed files alone, with no lockfile and no development dependencies, and start them through a link.",
		Before:  `{"bin":"cli.js","files":["cli.js"]}`,
		After:   `{"bin":"cli.js","files":["cli.js","lib"]}`,
	}
	PackageDiffers = Rule{
		ID: audit.RulePackageDiffers, Category: audit.CategoryPackage, Severity: audit.Error, Source: "modelcontextprotocol/typescript-sdk#925",
		Summary: "The installed package has other tools or prompts than the checkout, lacks parameters or descriptions, or refuses input that the checkout takes.",
		Reason:  "Users do not get the server that was reviewed. The usual causes are a file that is not packed, and a range that the lockfile hides.",
		Before:  `{"dependencies":{"zod":">=3.23.8"}}`,
		After:   `{"dependencies":{"zod":"^3.23.8"}}`,
	}
	PackageWritableFolder = Rule{
		ID: audit.RulePackageWritableFolder, Category: audit.CategoryPackage, Severity: audit.Warning, Source: "Vizioz/Teamwork-MCP#5",
		Summary: "The installed package starts only from a folder that it can write.",
		Reason:  "The client chooses the working folder, and some desktop clients choose `/`.",
		Before:  `mkdirSync(join(process.cwd(), "logs"), {recursive: true})`,
		After:   `mkdirSync(join(homedir(), ".notes", "logs"), {recursive: true})`,
	}

	installedRules = []Rule{PackageBroken, PackageDiffers, PackageWritableFolder}
)
