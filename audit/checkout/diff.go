package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// FileDiff is how the text of one file differs between two folders.
type FileDiff struct {
	// Base is empty for a new file, and Head for a deleted one.
	Base, Head string
	Hunks      []Hunk
}

// Hunk puts Added in place of Removed. Base and Head count the lines that precede it on each side.
type Hunk struct {
	Base, Head     int
	Removed, Added []string
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(,0)?\S* \+(\d+)(,0)?`)

// DiffFolders compares two exported trees as a pull request shows them, following renames. It leaves out the lines of binary and huge files.
func DiffFolders(ctx context.Context, base, head string) ([]FileDiff, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	base, baseErr := filepath.Abs(base)
	head, headErr := filepath.Abs(head)
	// Attributes count only within a repository, and the settings could change the format.
	outside := Repo{dir: "/", env: []string{"GIT_DIR=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"}}
	cmd := outside.command(ctx, nil, "-c", "core.bigFileThreshold=16m", "diff", "--no-index", "--find-renames", "--unified=0",
		"--no-prefix", "--", base, head)
	var output cappedBuffer
	cmd.Stdout = &output
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && len(output.data) > 0 && !output.full {
		err = nil // The folders differ.
	}
	if err = errors.Join(baseErr, headErr, err); err != nil {
		return nil, fmt.Errorf("git diff: %w", err)
	}
	return parseDiff(string(output.data), base, head), nil
}

func parseDiff(patch, base, head string) (diffs []FileDiff) {
	for section := range strings.SplitSeq(patch, "\ndiff --git ") {
		var file FileDiff
		for line := range strings.SplitSeq(section, "\n") {
			last := len(file.Hunks) - 1
			switch header := hunkHeader.FindStringSubmatch(line); {
			case header != nil:
				file.Hunks = append(file.Hunks, Hunk{Base: linesBefore(header[1], header[2]), Head: linesBefore(header[3], header[4])})
			case last >= 0 && strings.HasPrefix(line, "-"):
				file.Hunks[last].Removed = append(file.Hunks[last].Removed, line[1:])
			case last >= 0 && strings.HasPrefix(line, "+"):
				file.Hunks[last].Added = append(file.Hunks[last].Added, line[1:])
			default:
				file.Base, file.Head = pathIn(line, base, file.Base, "--- ", "rename from "), pathIn(line, head, file.Head, "+++ ", "rename to ")
			}
		}
		if file.Base+file.Head != "" {
			diffs = append(diffs, file)
		}
	}
	return diffs
}

// linesBefore reads one side of a hunk's header, which names its first line or, if it is empty, the line before.
func linesBefore(start, empty string) int {
	line, _ := strconv.Atoi(start)
	if empty == "" {
		line--
	}
	return line
}

// pathIn gives the path within root that follows one of the prefixes, and otherwise known.
func pathIn(line, root, known string, prefixes ...string) string {
	for _, prefix := range prefixes {
		if name, ok := strings.CutPrefix(strings.TrimSuffix(line, "\t"), prefix); ok {
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
			if name, ok = strings.CutPrefix("/"+strings.TrimPrefix(name, "/"), root+"/"); ok {
				return name
			}
		}
	}
	return known
}
