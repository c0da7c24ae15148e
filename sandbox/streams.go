package sandbox

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// childStreams are the ends of the pipes that a command inherits.
type childStreams struct {
	stdin, stdout, stderr *os.File
	// notes takes lines of ours for the command's Stderr, until the job ends.
	notes io.Writer
}

func (c childStreams) files() []*os.File { return []*os.File{c.stdin, c.stdout, c.stderr} }

func (c childStreams) close() { closeFiles(c.files()...) }

// closeFiles accepts nil and closed files.
func closeFiles(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// streams are the pipes of one command. os/exec's own will not do: its Wait
// closes them under the reader.
type streams struct {
	child          childStreams
	stdin          inputPipe
	stdout, stderr *outputPipe
	copying        sync.WaitGroup
}

func openStreams(stdout, stderr io.Writer) (*streams, error) {
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		closeFiles(inRead, inWrite, outRead, outWrite, errRead, errWrite)
		return nil, err
	}
	log := &bestEffortWriter{to: stderr}
	s := &streams{
		child:  childStreams{stdin: inRead, stdout: outWrite, stderr: errWrite, notes: log},
		stdin:  inputPipe{inWrite},
		stdout: &outputPipe{file: outRead},
		stderr: &outputPipe{file: errRead},
	}
	s.copy(log, s.stderr)
	switch {
	case stdout == nil:
	case reflect.ValueOf(stdout).Comparable() && stdout == stderr:
		// One pipe keeps the two in the order in which they were written.
		closeFiles(outRead, outWrite)
		s.child.stdout = errWrite
	default:
		s.copy(&bestEffortWriter{to: stdout}, s.stdout)
	}
	return s, nil
}

func (s *streams) copy(to io.Writer, from *outputPipe) {
	s.copying.Go(func() {
		defer from.file.Close()
		_, _ = io.Copy(to, from) // neither side has an error to report
	})
}

// finish is called when the command is dead, and waits for the copying.
func (s *streams) finish() {
	s.stdin.Close()
	s.stdout.stopWaiting()
	s.stderr.stopWaiting()
	s.copying.Wait()
}

func (s *streams) close() { s.stdout.file.Close() }

// inputPipe is closed both by the caller and when the command ends.
type inputPipe struct{ file *os.File }

func (p inputPipe) Write(b []byte) (int, error) { return p.file.Write(b) }

func (p inputPipe) Close() error {
	if err := p.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// maxPipeBytes is the most that an unprivileged process can make a pipe hold.
const maxPipeBytes = mebibyte

// outputPipe ends when the command does, even if a daemon that left an
// unconfined command's process group still holds the other end.
type outputPipe struct {
	file    *os.File
	drained int
}

func (p *outputPipe) stopWaiting() {
	_ = p.file.SetReadDeadline(time.Unix(0, 1)) // fails only if already closed
}

func (p *outputPipe) Read(b []byte) (int, error) {
	n, err := p.file.Read(b)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return p.readBuffered(b)
	case errors.Is(err, os.ErrClosed):
		return n, io.EOF
	default:
		return n, err
	}
}

func (p *outputPipe) readBuffered(b []byte) (int, error) {
	raw, err := p.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	n := 0
	if p.drained < maxPipeBytes {
		// The descriptor does not block, so any failure means "no more".
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) })
	}
	if n <= 0 {
		return 0, io.EOF
	}
	p.drained += n
	return n, nil
}

// bestEffortWriter serialises writes, and drops them once one has failed, so
// that a full log does not stall or break the command.
type bestEffortWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *bestEffortWriter) Write(b []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.to != nil {
		if _, err := w.to.Write(b); err != nil {
			w.to = nil
		}
	}
	return len(b), nil
}
