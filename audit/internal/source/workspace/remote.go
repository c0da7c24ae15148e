package workspace

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
)

// A request is one line: one of these letters, and a path. It comes from a process that may have
// been taken over, so it has no more syntax than that.
const (
	askSize    = 's'
	askText    = 't'
	askEntries = 'e'
)

type response struct {
	Size    int64
	Text    string
	Entries []entry
	Failed  bool
}

// Serve answers the requests of a Remote workspace until they end, or one is malformed.
func (f *Folder) Serve(requests io.Reader, responses io.Writer) {
	lines, encoder := bufio.NewScanner(requests), gob.NewEncoder(responses)
	for lines.Scan() && len(lines.Bytes()) > 0 {
		var r response
		var err error
		switch name := lines.Text()[1:]; lines.Bytes()[0] {
		case askSize:
			r.Size, err = f.size(name)
		case askText:
			r.Text, err = f.text(name)
		case askEntries:
			r.Entries = f.entries(name)
		default:
			return
		}
		if r.Failed = err != nil; encoder.Encode(r) != nil {
			return
		}
	}
}

// Remote is a workspace for a process that can open nothing: it reads a Folder that another serves.
func Remote(requests io.Writer, responses io.Reader, limits Limits) *Workspace {
	return newWorkspace(remote{requests, gob.NewDecoder(responses)}, limits)
}

type remote struct {
	requests  io.Writer
	responses *gob.Decoder
}

var errUnreadable = errors.New("not a regular file that can be read")

func (r remote) ask(letter rune, name string) (got response, err error) {
	if !reportable(name) {
		return got, errUnreadable
	}
	if _, err = io.WriteString(r.requests, string(letter)+name+"\n"); err == nil {
		err = r.responses.Decode(&got)
	}
	if got.Failed {
		err = errUnreadable
	}
	return got, err
}

func (r remote) size(name string) (int64, error) {
	got, err := r.ask(askSize, name)
	return got.Size, err
}

func (r remote) text(name string) (string, error) {
	got, err := r.ask(askText, name)
	return got.Text, err
}

func (r remote) entries(dir string) []entry {
	got, _ := r.ask(askEntries, dir)
	return got.Entries
}
