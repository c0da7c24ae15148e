package fake

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const (
	contextLines  = 3
	maxPatchLines = 20000
	maxPatchBytes = 500_000
)

// ChangedFile is one file of a pull request's diff.
type ChangedFile struct {
	Path string `json:"filename"`
	// Patch starts at the first hunk. It is empty for a binary or oversized
	// file and a pure rename, and then no line of the file takes a comment.
	Patch string `json:"patch,omitempty"`
}

type fileDiff struct {
	ChangedFile
	Status  string `json:"status"`
	Changes int    `json:"changes"`
	hunks   []hunk
}

// findFile is zero for a file that did not change.
func findFile(files []fileDiff, path string) fileDiff {
	return last(filter(files, func(f fileDiff) bool { return f.Path == path }))
}

// lineRange is count lines from start. An empty one lies just after start.
type lineRange struct{ start, count int }

func (r lineRange) contains(line int) bool { return line >= r.start && line < r.start+r.count }

type hunk struct{ before, after lineRange }

type diffKey struct {
	from, to string
	context  int
}

// diff compares two commits, given by SHA. The result is cached and must not be changed.
func (r *Repo) diff(from, to string, context int) ([]fileDiff, error) {
	key := diffKey{from, to, context}
	if files, cached := r.diffs[key]; cached || from == to {
		return files, nil
	}
	out, err := r.git.run("diff-tree", "-r", "-z", "--raw", "--patch", "--find-renames", "--unified="+strconv.Itoa(context), from, to, "--")
	if err != nil {
		return nil, err
	}
	r.diffs[key] = parseDiff(out)
	return r.diffs[key], nil
}

var fileStatuses = map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}

// parseDiff takes names from git's raw records, which need no unquoting, and
// pairs each with the patch section in the same position.
func parseDiff(out string) (files []fileDiff) {
	records, patches, _ := strings.Cut(out, "\x00\x00")
	sections := strings.Split("\n"+patches, "\ndiff --git ")[1:]
	for fields := strings.Split(records, "\x00"); len(fields) > 1; fields = fields[2:] {
		file, sectionCount := fileDiff{Status: fileStatuses[last(strings.Fields(fields[0]))[0]]}, 1
		switch file.Status {
		case "renamed": // The old name comes first.
			fields = fields[1:]
		case "changed": // git shows a change of type as a removal and an addition.
			sectionCount = 2
		}
		file.Path = fields[1]
		file.setPatch(sections[:sectionCount])
		files, sections = append(files, file), sections[sectionCount:]
	}
	return files
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (f *fileDiff) setPatch(sections []string) {
	var patch string
	for _, section := range sections {
		if start := strings.Index(section, "\n@@ "); start >= 0 {
			patch += section[start:]
		}
	}
	patch = strings.TrimPrefix(patch, "\n")
	for _, numbers := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		f.hunks = append(f.hunks, hunk{parseRange(numbers[1], numbers[2]), parseRange(numbers[3], numbers[4])})
	}
	f.Changes = strings.Count(patch, "\n+") + strings.Count(patch, "\n-")
	if len(patch) <= maxPatchBytes && strings.Count(patch, "\n") <= maxPatchLines {
		f.Patch = patch
	}
}

func parseRange(start, count string) lineRange {
	return lineRange{positiveOr(start, 0), positiveOr(cmp.Or(count, "1"), 0)}
}
