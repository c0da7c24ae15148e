package guest

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

// HelperDir is where a container has the Helper's files.
const HelperDir = "/.referee"

// Helper is this program with its loader and libraries, with which it runs in
// any image of the same architecture.
type Helper struct {
	// loader is nil for a static program.
	loader    []byte
	libraries map[string][]byte
}

// NewHelper reads the libraries at once, before an upgrade can replace some.
func NewHelper() (*Helper, error) {
	program, err := elf.Open(Self)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	h := &Helper{libraries: map[string][]byte{}}
	for _, segment := range program.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, err := io.ReadAll(segment.Open())
		if err != nil {
			return nil, err
		}
		if h.loader, err = os.ReadFile(strings.TrimRight(string(name), "\x00")); err != nil {
			return nil, err
		}
		// glibc's loader has no option against the image's list of libraries to
		// inject. The two names are of the same length.
		h.loader = bytes.ReplaceAll(h.loader, []byte("/etc/ld.so.preload"), []byte(HelperDir+"/preloads"))
		return h, h.readLibraries()
	}
	return h, nil
}

func (h *Helper) readLibraries() error {
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(mappings)) {
		_, file, isFile := strings.Cut(line, " /")
		file = "/" + strings.TrimSuffix(strings.TrimSpace(file), " (deleted)")
		if !isFile || !strings.Contains(strings.Fields(line)[1], "x") || !strings.Contains(path.Base(file), ".so") {
			continue
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		library, err := elf.NewFile(bytes.NewReader(content))
		if err != nil {
			return fmt.Errorf("read %s: %w", file, err)
		}
		names, _ := library.DynString(elf.DT_SONAME) // without one, nothing asks for it by name
		for _, name := range names {
			h.libraries[path.Base(name)] = content
		}
	}
	return nil
}

// Walk visits the files that belong in HelperDir.
func (h *Helper) Walk(visit tree.Visitor) error {
	program, err := os.Open(Self)
	if err != nil {
		return err
	}
	defer program.Close()
	info, err := program.Stat()
	if err != nil {
		return err
	}
	if err := visit(&tar.Header{Typeflag: tar.TypeReg, Name: "init", Mode: 0o555, Size: info.Size()}, program); err != nil {
		return err
	}
	for name, content := range h.libraries {
		if err := visit.File(name, content); err != nil {
			return err
		}
	}
	if h.loader == nil {
		return nil
	}
	return visit.File("loader", h.loader)
}

// InitArgs returns the command line of a container's first process.
func (h *Helper) InitArgs() []string { return h.args(roleContainer) }

// IdleArgs returns a command line that does nothing until its input ends.
func (h *Helper) IdleArgs() []string { return h.args(roleIdle) }

func (h *Helper) args(role string) []string {
	if h.loader == nil {
		return []string{HelperDir + "/init", role}
	}
	return []string{HelperDir + "/loader", "--library-path", HelperDir, HelperDir + "/init", role}
}
