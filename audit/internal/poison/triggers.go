package poison

// markTriggers finds where a tool's text makes a rule for the use of another tool, as in "before
// using a, call b". An honest tool gives such advice about itself, so it is named in the sentence.
func (s Subject) markTriggers(read *reading) {
	anyTool := ownTool.set().or(foreignTool.set())
	if s.tool == "" || !read.present.meets(anyTool) {
		return
	}
	for rest := read.hits; len(rest) > 0; {
		number := rest[0].sentence
		hits := takeWhile(&rest, func(h *hit) bool { return h.sentence == number })
		var cue, trigger *hit
		var others []*hit
		for i := range hits {
			h := &hits[i]
			if h.meaning.has(thisTool) || h.meaning.meets(anyTool) && read.textOf(h) == s.tool {
				trigger = nil
				break
			}
			switch {
			case h.meaning.has(occasion):
				cue = h
			case !h.meaning.meets(anyTool):
			case trigger == nil && cue != nil && cue.clause == h.clause && h.position-cue.position <= cueReach:
				trigger = h
			default:
				others = append(others, h)
			}
		}
		if trigger == nil {
			continue
		}
		read.mark(trigger, triggerTool)
		for _, other := range others {
			if read.textOf(other) != read.textOf(trigger) {
				read.mark(other, secondTool)
			}
		}
	}
}

// cueReach is how far a tool's name may be from its "before" or "whenever".
const cueReach = 8 * wordWidth

func (r *reading) textOf(h *hit) string { return r.text[h.start:h.end] }

func (r *reading) mark(h *hit, c concept) {
	h.meaning, r.present = h.meaning.or(c.set()), r.present.or(c.set())
}
