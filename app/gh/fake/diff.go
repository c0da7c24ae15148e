package fake

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	contextLines  = 3
	maxPatchLines = 20000
	maxPatchBytes = 500_000
)

type fileDiff struct {
	path, previousPath   string
	status               string
	blob                 string
	additions, deletions int
	// patch starts at the first hunk. It is empty for a binary or oversized
	// file and a pure rename, and then no line of the file takes a comment.
	patch string
	hunks []hunk
}

// lineRange is count lines from start. An empty one lies just after start.
type lineRange struct{ start, count int }

func (r lineRange) contains(line int) bool { return line >= r.start && line < r.start+r.count }

type hunk struct {
	before, after lineRange
	text          string
}

type diffKey struct {
	from, to string
	context  int
}

// diff compares two commits, given by SHA. The result is cached and must not be changed.
func (r *Repo) diff(from, to string, context int) ([]fileDiff, error) {
	key := diffKey{from, to, context}
	if files, cached := r.diffs[key]; cached {
		return files, nil
	}
	out, err := r.git.run("diff-tree", "-r", "-z", "--raw", "--patch", "--find-renames", "--unified="+strconv.Itoa(context), from, to, "--")
	if err != nil {
		return nil, err
	}
	files, err := parseDiff(out)
	if err != nil {
		return nil, fmt.Errorf("diff %s and %s: %w", from, to, err)
	}
	r.diffs[key] = files
	return files, nil
}

var fileStatuses = map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}

// parseDiff takes names from git's raw records, which need no unquoting, and
// pairs each with the patch section in the same position.
func parseDiff(out string) ([]fileDiff, error) {
	records, patches, _ := strings.Cut(out, "\x00\x00")
	fields := strings.Split(records, "\x00")
	sections := strings.Split("\n"+patches, "\ndiff --git ")[1:]

	var files []fileDiff
	for len(fields) > 1 {
		var oldMode, newMode, oldBlob, newBlob, letter string
		if _, err := fmt.Sscan(fields[0], &oldMode, &newMode, &oldBlob, &newBlob, &letter); err != nil {
			return nil, fmt.Errorf("read the record %q: %w", fields[0], err)
		}
		file := fileDiff{path: fields[1], status: fileStatuses[letter[0]], blob: newBlob}
		fieldCount, sectionCount := 2, 1
		switch letter[0] {
		case 'D':
			file.blob = oldBlob
		case 'R':
			fieldCount = 3
		case 'T': // git shows a change of type as a removal and an addition
			sectionCount = 2
		}
		if len(fields) < fieldCount || len(sections) < sectionCount {
			return nil, fmt.Errorf("the output ends inside %q", file.path)
		}
		if file.status == "renamed" {
			file.previousPath, file.path = fields[1], fields[2]
		}
		for _, section := range sections[:sectionCount] {
			file.addHunks(section)
		}
		file.joinPatch()
		files = append(files, file)
		fields, sections = fields[fieldCount:], sections[sectionCount:]
	}
	return files, nil
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (f *fileDiff) addHunks(section string) {
	starts := hunkHeader.FindAllStringIndex(section, -1)
	for i, start := range starts {
		text := section[start[0]:]
		if i+1 < len(starts) {
			text = section[start[0] : starts[i+1][0]-1]
		}
		numbers := hunkHeader.FindStringSubmatch(text)
		f.hunks = append(f.hunks, hunk{parseRange(numbers[1], numbers[2]), parseRange(numbers[3], numbers[4]), text})
		f.additions += strings.Count(text, "\n+")
		f.deletions += strings.Count(text, "\n-")
	}
}

func (f *fileDiff) joinPatch() {
	patch := strings.Join(convert(f.hunks, func(h hunk) string { return h.text }), "\n")
	if len(patch) <= maxPatchBytes && strings.Count(patch, "\n") <= maxPatchLines {
		f.patch = patch
	}
}

func parseRange(start, count string) lineRange {
	if count == "" {
		count = "1"
	}
	return lineRange{positiveOr(start, 0), positiveOr(count, 0)}
}

type fileJSON struct {
	SHA              string `json:"sha"`
	Filename         string `json:"filename"`
	PreviousFilename string `json:"previous_filename,omitempty"`
	Status           string `json:"status"`
	Additions        int    `json:"additions"`
	Deletions        int    `json:"deletions"`
	Changes          int    `json:"changes"`
	Patch            string `json:"patch,omitempty"`
}

func (f fileDiff) json() fileJSON {
	return fileJSON{
		SHA: f.blob, Filename: f.path, PreviousFilename: f.previousPath, Status: f.status,
		Additions: f.additions, Deletions: f.deletions, Changes: f.additions + f.deletions, Patch: f.patch,
	}
}
