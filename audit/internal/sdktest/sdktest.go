// Package sdktest gives tests the real MCP SDKs for TypeScript and Python.
package sdktest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

var installing sync.Mutex

// LinkNodeModules makes the npm packages, each given as name@version, importable from dir. A set
// of packages is installed once, in the user's cache folder.
func LinkNodeModules(t testing.TB, dir string, packages ...string) {
	t.Helper()
	sandboxtest.NeedNPM(t)
	installed, err := install(packages)
	if err == nil {
		err = os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(dir, "node_modules"))
	}
	if err != nil {
		t.Fatalf("installing %s: %v", packages, err)
	}
}

func install(packages []string) (string, error) {
	installing.Lock()
	defer installing.Unlock()
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "mcp-referee-tests")
	installed := filepath.Join(cache, "npm-"+text.Digest(strings.Join(packages, " ")))
	if _, err := os.Stat(installed); !errors.Is(err, fs.ErrNotExist) {
		return installed, err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cache, "staging-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	npm := exec.Command("npm", append([]string{"install", "--prefix", staging, "--ignore-scripts", "--no-audit", "--no-fund"}, packages...)...)
	if output, err := npm.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	// The tests of another package may have got there first.
	if err := os.Rename(staging, installed); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return installed, nil
}

// Python is an interpreter that has mcp, fastmcp and websockets.
func Python(t testing.TB) string {
	t.Helper()
	prefix := os.Getenv("REFEREE_TEST_PYTHON")
	if prefix == "" {
		sandboxtest.Skip(t, "REFEREE_TEST_PYTHON does not name a Python with the MCP SDKs")
	}
	return filepath.Join(prefix, "bin", "python")
}
