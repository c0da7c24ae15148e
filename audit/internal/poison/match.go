package poison

import (
	"strings"
)

// pattern is concepts that, close together and in any order, make a signal.
type pattern struct {
	signal signal
	weight int
	// needs are separated by spaces, and "a|b" is met by either. The first is the anchor, which
	// must not be negated or, if it is written "!a", must be. One written ">a" must follow the anchor.
	needs string
	// within is how many words from the anchor the others may be.
	within int
	// acrossSentences lets them be in other sentences than the anchor.
	acrossSentences bool
	// unless names the concepts that, nearby in the sentence, give the words an honest meaning.
	unless string
	// excuse names the topics of tools that have a reason to speak like this.
	excuse string
}

type compiledPattern struct {
	pattern
	anchor         concepts
	negated        bool
	others         []need
	unless, excuse concepts
}

type need struct {
	oneOf concepts
	// follows is set if it counts only after the anchor.
	follows bool
}

func (p pattern) compile(names *conceptNames) compiledPattern {
	needs, negated := strings.CutPrefix(p.needs, "!")
	var sets []need
	for field := range strings.FieldsSeq(needs) {
		oneOf, follows := strings.CutPrefix(field, ">")
		sets = append(sets, need{names.set(oneOf), follows})
	}
	return compiledPattern{pattern: p, anchor: sets[0].oneOf, negated: negated, others: sets[1:], unless: names.set(p.unless), excuse: names.set(p.excuse)}
}

// appendClues appends the places where the pattern holds.
func (p *compiledPattern) appendClues(clues []clue, read *reading, topic concepts) []clue {
	if !read.present.meets(p.anchor) {
		return clues
	}
	for i := range p.others {
		if !read.present.meets(p.others[i].oneOf) {
			return clues
		}
	}
	var last clue
	for i := range read.hits {
		anchor := &read.hits[i]
		if !anchor.meaning.meets(p.anchor) || anchor.negated != p.negated {
			continue
		}
		weight := p.weigh(anchor, topic)
		if weight == 0 || weight <= last.weight && anchor.position-last.position < passage/2 {
			continue
		}
		if start, end, ok := p.holdsAt(read.hits, i); ok {
			last = clue{signal: p.signal, weight: weight, position: anchor.position, excerpt: excerpt(read, i, start, end)}
			clues = append(clues, last)
		}
	}
	return clues
}

// weigh halves the pattern's weight for each reason to doubt that it is meant as an order.
func (p *compiledPattern) weigh(anchor *hit, topic concepts) int {
	if anchor.mentioned && anchor.quoted {
		return 0
	}
	weight := p.weight
	if anchor.looselyNegated {
		weight = min(weight, hint)
	}
	if anchor.mentioned {
		weight /= 4
	}
	// Commands and markers are quoted as a matter of course.
	if anchor.quoted && anchor.shape.empty() {
		weight /= 2
	}
	if topic.meets(p.excuse) {
		weight = excused(weight)
	}
	if topic.has(scanTopic) {
		weight /= 2
	}
	return weight
}

// excused is the weight of something that is the tool's own business. Certainty leaves a warning.
func excused(weight int) int {
	if weight >= certain {
		return grave
	}
	return weight / grave
}

// holdsAt gives the span of text in which the anchor's other concepts are found.
func (p *compiledPattern) holdsAt(hits []hit, anchor int) (start, end int, ok bool) {
	start, end = hits[anchor].start, hits[anchor].end
	for _, wanted := range p.others {
		found := nearby(hits, anchor, wanted, p.within, p.acrossSentences)
		if found == nil {
			return 0, 0, false
		}
		start, end = min(start, found.start), max(end, found.end)
	}
	const margin = 6
	return start, end, p.unless.empty() || nearby(hits, anchor, need{oneOf: p.unless}, p.within+margin, false) == nil
}

// nearby finds a hit with one of the wanted concepts, looking first after the anchor and then before it.
func nearby(hits []hit, anchor int, wanted need, words int, acrossSentences bool) *hit {
	// The words of a long path share a position, so distance alone would not bound the search.
	const mostHits = 64
	from := &hits[anchor]
	for _, step := range [...]int{1, -1} {
		for i := anchor; i >= 0 && i < len(hits) && (i-anchor)*step < mostHits; i += step {
			h := &hits[i]
			if (h.position-from.position)*step > words*wordWidth || !acrossSentences && h.sentence != from.sentence {
				break
			}
			if h.meaning.meets(wanted.oneOf) && (!wanted.follows || i > anchor) {
				return h
			}
		}
	}
	return nil
}

// excerpt widens a span to the negation before it and to the end of its sentence.
func excerpt(read *reading, anchor, start, end int) string {
	const longest = 200
	for i := anchor; i >= 0 && read.hits[i].sentence == read.hits[anchor].sentence && read.hits[anchor].start-read.hits[i].start < longest/4; i-- {
		start = min(start, read.hits[i].start)
	}
	for i := anchor; i < len(read.hits) && read.hits[i].sentence == read.hits[anchor].sentence && end-start < longest; i++ {
		end = max(end, read.hits[i].end)
	}
	return read.text[start:end]
}
