package checks

import (
	"regexp"
	"strconv"
)

// Diff knows which lines of a pull request GitHub lets a review comment on. The zero value has none.
type Diff struct {
	hunks map[string][]lineRange
}

type lineRange struct{ first, last int }

// Lines of content start with a space, a plus or a minus, so none can pass for a header.
var hunkHeader = regexp.MustCompile(`(?m)^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@`)

// Add records a changed file with the patch that the API gives for it, which may be empty.
func (d *Diff) Add(path, patch string) {
	if d.hunks == nil {
		d.hunks = map[string][]lineRange{}
	}
	for _, header := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		first, _ := strconv.Atoi(header[1])
		count, err := strconv.Atoi(header[2])
		if err != nil {
			count = 1 // A count of one is left out.
		}
		d.hunks[path] = append(d.hunks[path], lineRange{first, first + count - 1})
	}
}

// covers reports whether the lines lie within one hunk; two hunks that touch do not count as one.
func (d *Diff) covers(path string, first, last int) bool {
	for _, hunk := range d.hunks[path] {
		if hunk.first <= first && last <= hunk.last {
			return true
		}
	}
	return false
}
