package checkout

import (
	"context"
	"strconv"
	"strings"
)

// Commit is what a commit says of itself.
type Commit struct {
	ID string
	// Parent is the first one, which a shallow clone may lack. It is empty for a root commit.
	Parent  string
	Message string
}

// LastCommits gives up to n commits of the first-parent line that ends at head, the oldest first.
func (r *Repo) LastCommits(ctx context.Context, head string, n int) (commits []Commit, err error) {
	ids, err := r.run(ctx, nil, "rev-list", "--first-parent", "--reverse", "--max-count="+strconv.Itoa(n), "--end-of-options", head, "--")
	if err != nil {
		return nil, err
	}
	for id := range strings.FieldsSeq(string(ids)) {
		// Only the object itself tells a root commit from the end of a shallow clone.
		object, err := r.run(ctx, nil, "cat-file", "commit", id)
		if err != nil {
			return nil, err
		}
		header, message, _ := strings.Cut(string(object), "\n\n")
		_, parents, _ := strings.Cut(header, "\nparent ")
		parent, _, _ := strings.Cut(parents, "\n")
		commits = append(commits, Commit{id, parent, message})
	}
	return commits, nil
}

// Messages gives the messages of the commits that head has and base lacks.
func (r *Repo) Messages(ctx context.Context, base, head string) (messages []string, err error) {
	listing, err := r.run(ctx, nil, "rev-list", "--format=%B%x00", "--end-of-options", base+".."+head, "--")
	for record := range strings.SplitSeq(string(listing), "\x00\n") {
		if _, message, ok := strings.Cut(record, "\n"); ok {
			messages = append(messages, message)
		}
	}
	return messages, err
}
