package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"
)

// event is one server-sent event. Its id and retry are those of its own lines alone.
type event struct {
	name, id string
	data     []byte
	retry    *time.Duration
}

// isMessage tells an event that should hold JSON-RPC from a keep-alive or a priming event.
func (e event) isMessage() bool { return e.name == "message" && len(bytes.TrimSpace(e.data)) > 0 }

// eventReader parses text/event-stream.
type eventReader struct {
	lines *bufio.Scanner
	// afterCR is set when the last line ended in a CR, which an LF may yet follow.
	afterCR bool
	// searched is how much of the line being read is known to hold no line end.
	searched int
}

func newEventReader(stream io.Reader) *eventReader {
	r := &eventReader{lines: bufio.NewScanner(stream)}
	r.lines.Buffer(nil, maxMessageBytes)
	r.lines.Split(r.splitLine)
	return r
}

// splitLine ends a line at LF, CRLF or CR, without waiting to see what follows a CR.
func (r *eventReader) splitLine(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && bytes.HasPrefix(data, []byte("\n")) {
		start = 1
	}
	from := max(start, r.searched)
	length := bytes.IndexAny(data[from:], "\r\n")
	if length < 0 {
		r.searched = len(data)
		return 0, nil, nil
	}
	end := from + length
	r.afterCR, r.searched = data[end] == '\r', 0
	return end + 1, data[start:end], nil
}

// next gives io.EOF at the end of the stream, and drops an event that was cut short there.
func (r *eventReader) next() (event, error) {
	var e event
	begun := false
	for r.lines.Scan() {
		line := bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF"))
		if len(line) == 0 && begun {
			e.name, e.data = cmp.Or(e.name, "message"), bytes.TrimSuffix(e.data, []byte("\n"))
			return e, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		begun = e.set(string(field), bytes.TrimPrefix(value, []byte(" "))) || begun
		if len(e.data) > maxMessageBytes {
			return event{}, errLongMessage
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return event{}, errLongMessage
	}
	return event{}, cmp.Or(r.lines.Err(), io.EOF)
}

// set takes one line's field, and reports whether it is a known one.
func (e *event) set(field string, value []byte) bool {
	switch field {
	case "data":
		e.data = append(append(e.data, value...), '\n')
	case "event":
		e.name = string(bytes.TrimSpace(value))
	case "id":
		e.id = string(value)
	case "retry":
		if milliseconds, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			e.retry = new(time.Duration(milliseconds) * time.Millisecond)
		}
	default:
		return false
	}
	return true
}
