package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
	"github.com/mcp-referee/mcp-referee/sandbox/seal"
)

// childArgument, as the only argument, makes a program that calls RunParser the parser.
const childArgument = "--internal-mcp-referee-source-parser"

const (
	maxReplyBytes  = 64 << 20
	maxReasonBytes = 200
)

// RunParser serves as the parser and exits, if this process was started as that. Otherwise it returns.
func RunParser() {
	if len(os.Args) != 2 || os.Args[1] != childArgument {
		return
	}
	if err := serve(search); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// Under the race detector, os.Exit(0) would first sleep for a second.
	syscall.Exit(0)
}

type limits struct {
	Time        time.Duration
	MemoryBytes int64
	Files       workspace.Limits
}

// job goes to the child's stdin, and reply comes from its stdout.
type job struct {
	Task   task
	Limits limits
}

type reply struct {
	Matches  []match.Match
	LimitHit string
}

// The child asks for files on the first of these descriptors, and gets them on the second.
const requestsFD, responsesFD = 3, 4

// serve does the job in a process that can open nothing. unsealed is why it can, on a host without the means.
func serve(work func(files *workspace.Workspace, t task, unsealed error) reply) error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	// The parent enforces the deadline, unless it dies first.
	time.AfterFunc(2*j.Limits.Time, func() { os.Exit(1) })
	debug.SetMemoryLimit(j.Limits.MemoryBytes * 3 / 4)
	limitMemory(j.Limits.MemoryBytes)

	files := workspace.Remote(os.NewFile(requestsFD, "requests"), os.NewFile(responsesFD, "responses"), j.Limits.Files)
	unsealed := seal.Self(responsesFD)
	return json.NewEncoder(os.Stdout).Encode(work(files, j.Task, unsealed))
}

// child is the process that parses. A grammar is C code, and hostile input can abort it, hang it or take it over.
type child struct {
	// command is empty for this same program.
	command []string
	limits  limits
}

func defaultChild() child {
	return child{limits: limits{Time: 30 * time.Second, MemoryBytes: 1 << 30, Files: workspace.DefaultLimits}}
}

// search is the searchFunc that runs the child.
func (c child) search(ctx context.Context, folder *workspace.Folder, t task) (reply, error) {
	input, err := json.Marshal(job{Task: t, Limits: c.limits})
	if err != nil {
		return reply{}, fmt.Errorf("could not be given the findings (%w)", err)
	}
	if c.command == nil {
		self, err := os.Executable()
		if err != nil {
			return reply{}, fmt.Errorf("could not start (%w)", err)
		}
		c.command = []string{self, childArgument}
	}
	ctx, cancel := context.WithTimeout(ctx, c.limits.Time)
	defer cancel()
	var output boundedBuffer
	process := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	process.Env = []string{}
	process.Stdin, process.Stdout = bytes.NewReader(input), &output
	process.WaitDelay = time.Second
	stopServing, err := startServed(process, folder)
	if err != nil {
		return reply{}, fmt.Errorf("could not start (%w)", err)
	}
	defer stopServing()
	if err := process.Wait(); err != nil {
		if ctx.Err() != nil {
			return reply{}, fmt.Errorf("took longer than %v", c.limits.Time)
		}
		return reply{}, fmt.Errorf("crashed or ran out of memory (%w)", err)
	}
	var r reply
	if json.Unmarshal(output.data, &r) != nil || len(r.LimitHit) > maxReasonBytes || strings.ContainsFunc(r.LimitHit, unicode.IsControl) {
		return reply{}, errBadAnswer
	}
	return r, nil
}

// startServed starts a process, and answers its requests for files until stop is called.
func startServed(process *exec.Cmd, folder *workspace.Folder) (stop func(), err error) {
	requests, childRequests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childRequests.Close()
	childResponses, responses, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer childResponses.Close()
	hangUp := func() { _, _ = requests.Close(), responses.Close() }
	process.ExtraFiles = []*os.File{childRequests, childResponses}
	if err := process.Start(); err != nil {
		hangUp()
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		folder.Serve(requests, responses)
		hangUp()
	})
	return func() {
		hangUp()
		serving.Wait()
	}, nil
}

type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxReplyBytes {
		return 0, errors.New("the answer is too large")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
