// Package vary learns which parts of a catalog differ from one start of the same build to the next,
// and keeps those out of a comparison. Only the base is ever learned from, so a change cannot excuse
// itself by varying.
package vary

import (
	"maps"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// mostSamples is how many other values of one place are kept: the latest.
const mostSamples = 4

// Learn gives the catalog with the values in which another listing of the same build differs from it.
func Learn(catalog, again *audit.Catalog) *audit.Catalog {
	learned, observed := *catalog, *catalog.Observations
	learned.Observations, observed.Varies = &observed, map[string][]string{}
	maps.Copy(observed.Varies, catalog.Observations.Varies)
	note := func(place, sample string) {
		if samples := observed.Varies[place]; !slices.Contains(samples, sample) {
			observed.Varies[place] = append(slices.Clone(samples[max(0, len(samples)-mostSamples+1):]), sample)
		}
	}
	eachEra(catalog, again, func(place string, own, other *audit.Catalog) *audit.Catalog {
		learnNoise(place, own.Observations.StdoutNoise, other.Observations.StdoutNoise, note)
		return rewrite(place, own, other, func(place string, _, value *jsontree.Value) bool {
			note(place, sampleOf(value))
			return false
		})
	})
	if len(observed.Varies) == 0 {
		return catalog
	}
	return &learned
}

// Doubt is a difference from the base that may be variation which is not yet known.
type Doubt struct {
	// Digest is the same for the same difference.
	Digest string
	// Timely is set if time alone could have made it, so that having once been steady proves nothing.
	Timely bool
	// Unsteady is set if the base is known to vary there, or would show it only by chance.
	Unsteady bool
	// minutes are those of the base's times of day, if the head differs in nothing else.
	minutes []string
}

// Wait is how long it takes until the base can show that it lists the current minute. It is zero
// unless that would explain the difference.
func (d Doubt) Wait(now time.Time) time.Duration {
	if !slices.Contains(d.minutes, now.UTC().Format("04")) {
		return 0
	}
	return now.Truncate(time.Minute).Add(time.Minute).Sub(now)
}

// Align gives the base as it might have been listed when the head was: it has the head's value
// wherever that differs only in what the base varies by itself. It is the base itself if there is no
// such place.
func Align(base, head *audit.Catalog) (*audit.Catalog, []Doubt) {
	if base == nil || head == nil || base.Observations == nil {
		return base, nil
	}
	a := &alignment{varies: base.Observations.Varies}
	aligned := eachEra(base, head, func(place string, own, other *audit.Catalog) *audit.Catalog {
		era := rewrite(place, own, other, a.value)
		era.Observations.StdoutNoise = a.noise(place, own.Observations.StdoutNoise, other.Observations.StdoutNoise)
		return era
	})
	if !a.changed {
		return base, a.doubts
	}
	return aligned, a.doubts
}

type alignment struct {
	varies  map[string][]string
	changed bool
	doubts  []Doubt
}

// value reports whether the head's value is one that the base might have had.
func (a *alignment) value(place string, base, head *jsontree.Value) bool {
	own, other, samples := sampleOf(base), sampleOf(head), a.varies[place]
	reordered := base.IsArray() || inOrder(own) == inOrder(other)
	fit := len(samples) > 0 && base.IsArray() || !base.IsArray() && fits(append([]string{own}, samples...), other, false)
	if fit {
		a.changed = true
	} else if generated, timely := looksGenerated(own, other); generated || reordered {
		a.doubts = append(a.doubts, Doubt{text.Digest(place + other), timely && !reordered, len(samples) > 0 || reordered, minutesOf(own, other)})
	}
	return fit
}

// sampleOf is a value as it is kept among the samples.
func sampleOf(value *jsontree.Value) string {
	if value.IsString() {
		return value.Text()
	}
	return value.Canonical()
}

// eachEra converts a catalog and its other era, each beside its counterpart. The place that convert
// gets leads to the era, and each catalog has observations.
func eachEra(own, other *audit.Catalog, convert func(place string, own, other *audit.Catalog) *audit.Catalog) *audit.Catalog {
	observed := func(c *audit.Catalog) *audit.Catalog {
		whole := *c
		whole.Observations = &audit.Observations{}
		if c.Observations != nil {
			*whole.Observations = *c.Observations
		}
		return &whole
	}
	own, other = observed(own), observed(other)
	converted := convert("", own, other)
	if era := own.Observations.OtherEra; era != nil {
		if other.Observations.OtherEra != nil {
			other = observed(other.Observations.OtherEra)
		}
		converted.Observations.OtherEra = convert("/observations/otherEra", observed(era), other)
	}
	return converted
}

// rewrite shows take each value in which the other catalog differs, and gives a copy with those that it takes.
func rewrite(place string, own, other *audit.Catalog, take chooser) *audit.Catalog {
	copied := *own
	copied.Instructions = take.document(place+"/instructions", own.Instructions, other.Instructions)
	copied.ServerInfo = chooser(func(at string, base, value *jsontree.Value) bool {
		return at != place+"/serverInfo/version" && take(at, base, value) // A version is never compared.
	}).document(place+"/serverInfo", own.ServerInfo, other.ServerInfo)
	for _, kind := range audit.ListKinds() {
		*copied.List(kind) = take.list(place+"/"+kind.ListKey(), kind, *own.List(kind), *other.List(kind))
	}
	return &copied
}
