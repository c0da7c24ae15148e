package scan

import (
	"context"
	"errors"
	"strings"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// ToolchainError reports a sandbox that lacks the language of a detected server.
type ToolchainError struct{ Program string }

func (e *ToolchainError) Error() string { return "the sandbox has no " + e.Program }

var toolchainPrograms = map[string]string{"node": "npm", "python": "python3", "go": "go"}

// missingToolchain gives a *ToolchainError if that explains a command's end, and else nil.
// A configured server may well run without the language that was detected beside it.
func (j *buildJob) missingToolchain(ctx context.Context, end error) error {
	const notFound = 127
	language, _, _ := strings.Cut(j.server.Recipe.Runtime, "@")
	program := toolchainPrograms[language]
	if exit, ok := errors.AsType[*sandbox.ExitError](end); !ok || exit.Code != notFound || program == "" || j.server.Configured {
		return nil
	}
	process, err := j.workspace.Start(ctx, sandbox.Command{Args: []string{"sh", "-c", "command -v " + program + " >/dev/null"}})
	if err != nil {
		return nil
	}
	defer process.Close()
	if exitedBadly(process.Wait()) {
		return &ToolchainError{program}
	}
	return nil
}
