package fake

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// suggestion replaces whole lines of a file at the head commit.
type suggestion struct {
	first, last int
	lines       string
}

// ApplySuggestions presses "Commit suggestions" for every review comment that
// is neither outdated nor already applied, and delivers the synchronize event.
// It fails, and commits nothing, if there are none or two of them overlap.
func (p *Pull) ApplySuggestions(ctx context.Context) (sha string, err error) {
	err = p.whileOpen(ctx, "apply the suggestions of", func() error {
		open := filter(p.commentsOf(inReview), func(c *comment) bool { return !c.Outdated && !c.applied })
		byPath := map[string][]suggestion{}
		for _, c := range open {
			for _, lines := range suggestionBlocks([]byte(c.Body)) {
				byPath[c.Path] = append(byPath[c.Path], suggestion{cmp.Or(c.StartLine, c.Line), c.Line, lines})
			}
		}
		if len(byPath) == 0 {
			return errors.New("there is none to apply")
		}
		files := map[string]File{}
		for path, suggestions := range byPath {
			if files[path], err = p.suggestedFile(path, suggestions); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		sha, err = p.repo.commit(Push{Branch: p.headBranch, Message: "Apply suggestions from code review", Files: files}, quietly)
		for _, c := range open {
			c.applied = err == nil
		}
		return err
	})
	return sha, err
}

func (p *Pull) suggestedFile(path string, suggestions []suggestion) (File, error) {
	entry, err := p.repo.entryAt(p.headSHA, path)
	if err != nil || !entry.isFile() {
		return File{}, cmp.Or(err, errors.New("not a regular file"))
	}
	slices.SortFunc(suggestions, func(a, b suggestion) int { return a.first - b.first })
	lines := slices.Collect(bytes.Lines(entry.content))
	var edited []byte
	done := 0
	for _, s := range suggestions {
		if s.first <= done {
			return File{}, fmt.Errorf("two suggestions overlap at line %d", s.first)
		}
		edited = slices.Concat(edited, bytes.Join(lines[done:s.first-1], nil), []byte(s.lines))
		done = s.last
	}
	edited = append(edited, bytes.Join(lines[done:], nil)...)
	if !bytes.HasSuffix(entry.content, []byte("\n")) {
		edited = bytes.TrimSuffix(edited, []byte("\n"))
	}
	return File{Content: edited, Executable: entry.mode == executableMode}, nil
}

// suggestionBlocks returns the text of each suggestion fence. It parses
// CommonMark, so that a fence which would render wrongly also applies wrongly.
func suggestionBlocks(body []byte) (blocks []string) {
	for node := goldmark.DefaultParser().Parse(text.NewReader(body)).FirstChild(); node != nil; node = node.NextSibling() {
		if fence, is := node.(*ast.FencedCodeBlock); is && string(fence.Language(body)) == "suggestion" {
			blocks = append(blocks, string(fence.Lines().Value(body)))
		}
	}
	return blocks
}
