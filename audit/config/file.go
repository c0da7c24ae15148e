package config

import (
	"errors"
	"io/fs"
	"os"

	"github.com/mcp-referee/mcp-referee/audit/internal/files"
)

// ReadFile gives the config file of the checkout in dir, or nil if it has none. It follows no symlink.
func ReadFile(dir string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	content, err := files.Read(root, Path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
