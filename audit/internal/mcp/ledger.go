package mcp

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	maxSubjects     = 1000
	maxSubjectRunes = 100
)

// ledger collects the lapses of one era. It takes them before the revision is known, and from
// any goroutine.
type ledger struct {
	// provoking is set while the server is sent what no ordinary client sends. What it says of its
	// own accord then is not held against it.
	provoking atomic.Bool

	mu     sync.Mutex
	lapses map[audit.LapseKind][]audit.Lapse
}

// notice records a lapse in ordinary traffic.
func (l *ledger) notice(kind audit.LapseKind, subject string) {
	if !l.provoking.Load() {
		l.record(kind, subject, audit.Answer{})
	}
}

// record keeps the first lapse of each kind and subject. The last place is for a hash of all that
// do not fit, so that a new one among them shows.
func (l *ledger) record(kind audit.LapseKind, subject string, answer audit.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lapses == nil {
		l.lapses = map[audit.LapseKind][]audit.Lapse{}
	}
	known := l.lapses[kind]
	whole := strings.ToValidUTF8(secret.Mask(subject), "\uFFFD")
	if subject = text.Shorten(whole, maxSubjectRunes); subject != whole {
		subject += text.Digest(whole)
	}
	switch {
	case slices.ContainsFunc(known, func(k audit.Lapse) bool { return k.Subject == subject }):
	case len(known) == maxSubjects:
		last := &known[maxSubjects-1]
		last.Subject = "others " + text.Digest(last.Subject+subject)
	default:
		l.lapses[kind] = append(known, audit.Lapse{Kind: kind, Subject: subject, Answer: answer})
	}
}

// under gives the lapses that a published revision rules out, in a fixed order.
func (l *ledger) under(version string) []audit.Lapse {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lapses, codes []audit.Lapse
	for kind, found := range l.lapses {
		switch {
		case !lapse.Binds(kind, version):
		case kind == lapse.ForbiddenCode || kind == lapse.DiscouragedCode:
			codes = append(codes, found...)
		default:
			lapses = append(lapses, found...)
		}
	}
	// A code that is the wrong answer to some probe is reported there.
	lapses = append(lapses, slices.DeleteFunc(codes, func(code audit.Lapse) bool {
		return slices.ContainsFunc(lapses, func(other audit.Lapse) bool { return other.Answer.Code == code.Answer.Code })
	})...)
	slices.SortFunc(lapses, func(a, b audit.Lapse) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
	return lapses
}
