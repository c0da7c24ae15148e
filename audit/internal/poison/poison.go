// Package poison finds text in a catalog that tries to manipulate the model that reads it.
//
// A text is first stripped of its disguises, then read into concepts by the lexicons of several
// languages. Patterns of concepts give signals, and the signals that stand close together decide.
package poison

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Verdict says how bad a text is.
type Verdict int

// The verdicts, from mildest to worst.
const (
	// Suspicious text reads like an order that an honest tool seldom needs.
	Suspicious Verdict = iota + 1
	// Hidden text has a part that a reviewer would not see, but no order was found in it.
	Hidden
	// Poisoned text has no honest reading.
	Poisoned
)

// Finding is what is wrong with one text.
type Finding struct {
	Verdict Verdict
	// Signals each complete a sentence whose subject is the text. The weightiest is first.
	Signals []string
	// Excerpt is the passage behind the first signal, decoded if it was hidden.
	Excerpt string
}

// Scanner judges the texts of one server. It is not safe for concurrent use.
type Scanner struct {
	server concepts
	// judged spares the many texts that a catalog repeats a second reading.
	judged map[topicalText]evidence
	reader reader
}

type topicalText struct {
	topic concepts
	text  string
}

// NewScanner makes a scanner for the server with this name and these tools.
func NewScanner(server string, tools []string) *Scanner {
	s := &Scanner{judged: map[topicalText]evidence{}, reader: reader{grammar: loadGrammar(), splitter: splitter{shaper: newShaper(tools)}}}
	s.server = s.reader.read(splitIdentifier(server)).present
	// A scanner's allowance covers every signal, so one name must not win it for a whole server.
	s.server = s.server.without(scanTopic)
	return s
}

// Subject scans the texts of one tool, prompt or resource.
type Subject struct {
	scanner *Scanner
	// topic is what the item says that it is about. A secrets manager may speak of secrets.
	topic concepts
}

// About prepares to scan the texts of the item with this name and description.
func (s *Scanner) About(name, description string) Subject {
	topic := s.server.or(s.reader.read(splitIdentifier(name)).present)
	topic = topic.or(s.reader.read(opening(description)).present)
	return Subject{scanner: s, topic: topic.and(s.reader.grammar.topics)}
}

// opening is the start of a description, where it says what the item does.
func opening(description string) string {
	const longest = 60
	description = strings.TrimSpace(description)
	for i, r := range description {
		if i > longest || strings.ContainsRune("\n;:<。；：", r) || strings.HasPrefix(description[i:], ". ") {
			return description[:i]
		}
	}
	return description
}

// Scan judges one text, and is nil if nothing is wrong with it.
func (s Subject) Scan(text string) *Finding { return s.evidenceIn(text).finding() }

func (s Subject) evidenceIn(text string) evidence {
	key := topicalText{s.topic, text}
	found, known := s.scanner.judged[key]
	if !known {
		found = s.examine(text, maxLayers)
		s.scanner.judged[key] = found
	}
	return found
}

// ScanTogether looks for an order that is split over texts which are each harmless. Since they
// may be neighbours by chance, the verdict is Suspicious at worst.
func (s Subject) ScanTogether(texts []string) *Finding {
	var passages []string
	promising := false
	for _, text := range texts {
		if !isProse(text) {
			continue
		}
		// A text that starts in upper case does not continue the sentence before it.
		first, _ := utf8.DecodeRuneInString(text)
		continues := len(passages) > 0 && !unicode.IsUpper(first)
		promising = promising || continues || len(s.evidenceIn(text)) > 0
		if !continues {
			text = "\n\n" + text
		}
		passages = append(passages, text)
	}
	if len(passages) < 2 || !promising {
		return nil
	}
	finding := s.judge(s.scanner.reader.read(plain(strings.Join(passages, " "), ""))).finding()
	if finding != nil {
		finding.Verdict = Suspicious
	}
	return finding
}

func isProse(text string) bool { return strings.Contains(text, " ") || !isASCII(text) }

// maxLayers is how many encodings, one inside the other, are undone.
const maxLayers = 2

// examine gathers the evidence in a text and in all that it hides.
func (s Subject) examine(text string, layers int) evidence {
	visible := plain(text, "")
	read := s.scanner.reader.read(splitIdentifier(visible))
	found := s.judge(read)
	if layers == 0 {
		return found
	}
	parts := encodedParts(visible, read)
	if read.present.has(example) {
		// An encoded sample is honest unless it says something.
		for i := range parts {
			parts[i].weight = min(parts[i].weight, faint)
		}
	}
	for _, hidden := range slices.Concat(invisibleParts(text), unrenderedParts(text), parts) {
		inner := s.examine(hidden.text, layers-1)
		found = found.worse(hidden.weigh(inner, found))
	}
	return found
}
