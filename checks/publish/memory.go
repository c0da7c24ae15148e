package publish

import "github.com/google/go-github/v66/github"

// Memory spares a publisher from reading back what it has written. Its zero value is for a check
// run that is still as OpenCheck left it. After an error, what was written is in doubt: drop it.
type Memory struct {
	// check is GitHub's last answer about the check run.
	check *github.CheckRun
	// comment is the only summary comment.
	comment *github.IssueComment
}

// memory gives the publisher's memory, or one that nobody reads again.
func (p Publisher) memory() *Memory {
	if p.Memory == nil {
		return &Memory{}
	}
	return p.Memory
}
