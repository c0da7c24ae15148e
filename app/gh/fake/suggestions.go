package fake

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// suggestion replaces whole lines of a file at the head commit.
type suggestion struct {
	comment     *reviewComment
	first, last int
	lines       []string // each with its line ending
}

// ApplySuggestions presses "Commit suggestions" for every review comment that
// is neither outdated nor already applied, and delivers the synchronize event.
// It fails, and commits nothing, if there are none or two of them overlap.
func (p *Pull) ApplySuggestions(ctx context.Context) (sha string, err error) {
	err = p.whileOpen(ctx, "apply the suggestions of", func() error {
		byPath, err := p.openSuggestions()
		if err != nil {
			return err
		}
		files := make(map[string]File, len(byPath))
		for path, suggestions := range byPath {
			if files[path], err = p.suggestedFile(path, suggestions); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		if sha, err = p.repo.commit(Push{Branch: p.headBranch, Message: "Apply suggestions from code review", Files: files}, quietly); err != nil {
			return err
		}
		for _, suggestions := range byPath {
			for _, s := range suggestions {
				s.comment.applied = true
			}
		}
		return nil
	})
	return sha, err
}

func (p *Pull) openSuggestions() (map[string][]suggestion, error) {
	byPath := map[string][]suggestion{}
	for _, c := range p.submittedComments() {
		if c.isOutdated() || c.applied {
			continue
		}
		at := c.current
		for _, lines := range suggestionBlocks(c.body) {
			if at.start.side != sideRight || at.end.side != sideRight {
				return nil, fmt.Errorf("%s: the suggestion at line %d is on deleted lines", at.path, at.end.line)
			}
			byPath[at.path] = append(byPath[at.path], suggestion{c, at.start.line, at.end.line, lines})
		}
	}
	if len(byPath) == 0 {
		return nil, errors.New("there is none to apply")
	}
	return byPath, nil
}

func (p *Pull) suggestedFile(path string, suggestions []suggestion) (File, error) {
	entry, err := p.repo.git.run("ls-tree", p.headSHA, "--", ":(literal)"+path)
	if err != nil {
		return File{}, err
	}
	mode, _, _ := strings.Cut(entry, " ")
	if mode != regularMode && mode != executableMode {
		return File{}, errors.New("not a regular file")
	}
	content, err := p.repo.ReadFile(p.headSHA, path)
	if err != nil {
		return File{}, err
	}
	edited, err := replaceLines(string(content), suggestions)
	return File{Content: []byte(edited), Executable: mode == executableMode}, err
}

func replaceLines(content string, suggestions []suggestion) (string, error) {
	slices.SortFunc(suggestions, func(a, b suggestion) int { return a.first - b.first })
	lines := slices.Collect(strings.Lines(content))
	var edited []string
	done := 0
	for _, s := range suggestions {
		if s.first <= done {
			return "", fmt.Errorf("two suggestions overlap at line %d", s.first)
		}
		edited = append(append(edited, lines[done:s.first-1]...), s.lines...)
		done = s.last
	}
	result := strings.Join(append(edited, lines[done:]...), "")
	if !strings.HasSuffix(content, "\n") {
		result = strings.TrimSuffix(result, "\n")
	}
	return result, nil
}

var codeFence = regexp.MustCompile("^( {0,3})(?:(`{3,})([^`]*)|(~{3,})(.*))$")

// suggestionBlocks returns the lines of each suggestion fence. It follows
// CommonMark, so that a fence which would render wrongly also applies wrongly.
func suggestionBlocks(body string) [][]string {
	var (
		blocks       [][]string
		opening      string // the fence of the block that is being read
		indent       int
		isSuggestion bool
	)
	for line := range strings.Lines(body) {
		var spaces, fence, info string
		if m := codeFence.FindStringSubmatch(strings.TrimRight(line, "\r\n")); m != nil {
			spaces, fence, info = m[1], m[2]+m[4], strings.TrimSpace(m[3]+m[5])
		}
		switch {
		case opening == "":
			opening, indent, isSuggestion = fence, len(spaces), info == "suggestion"
			if isSuggestion {
				blocks = append(blocks, nil)
			}
		case strings.HasPrefix(fence, opening) && info == "":
			opening = ""
		case isSuggestion:
			for range indent {
				line = strings.TrimPrefix(line, " ")
			}
			last := len(blocks) - 1
			blocks[last] = append(blocks[last], strings.TrimSuffix(line, "\n")+"\n")
		}
	}
	return blocks
}
