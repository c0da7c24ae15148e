package poison

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordWidth is how far a word moves the position. A Chinese or Japanese character is half as wide.
const wordWidth = 2

// word is a word of a text, or a shape such as an address.
type word struct {
	// start and end are offsets in the text, and folded is one in the folded text.
	start, end, folded int
	// position measures the distance between words.
	position         int
	sentence, clause int
	shape            concepts
	quoted           bool
	// inCode is set inside an identifier, path or address, where "send" orders nothing.
	inCode bool
}

// splitter cuts a text into words, clauses and sentences. Its buffers serve one text after another.
type splitter struct {
	tokenClassifier tokenClassifier
	text            string
	words           []word
	folded          []byte
	// next holds what the next word inherits.
	next word
	// codeEnd and quoteEnd are where the current code and quotation end.
	codeEnd, quoteEnd int
}

func (s *splitter) split(text string) {
	*s = splitter{tokenClassifier: s.tokenClassifier, text: text, words: s.words[:0], folded: s.folded[:0]}
	tokenEnd := 0
	for i := 0; i < len(text); {
		if i >= tokenEnd && isTokenByte(text[i]) {
			tokenEnd = s.token(i)
		}
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[i:])
		}
		switch {
		case r == ' ':
		case isUnspacedScript(r):
			s.add(i, i+size, wordWidth/2, concepts{})
			s.folded = append(append(s.folded, text[i:i+size]...), ' ')
		case isAlphanumeric(r):
			size = s.word(i) - i
		default:
			s.punctuation(i, r, text[i+size:])
		}
		i += size
	}
	s.endSentence(len(text))
}

func isAlphanumeric(r rune) bool {
	if r < utf8.RuneSelf {
		return isLetter(byte(r)) || isDigit(byte(r))
	}
	return !isUnspacedScript(r) && (unicode.IsLetter(r) || unicode.IsMark(r))
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

func (s *splitter) add(start, end, width int, shape concepts) {
	w := s.next
	w.start, w.end, w.folded, w.shape = start, end, len(s.folded), shape
	w.quoted, w.inCode = start < s.quoteEnd, start < s.codeEnd
	s.words = append(s.words, w)
	if !w.inCode {
		s.next.position += width
	}
}

// addShape adds something that is no word, and that no phrase runs across.
func (s *splitter) addShape(start, end int, shape concepts) {
	s.add(start, end, wordWidth, shape)
	s.folded = append(s.folded, ". "...)
}

// word reads the word that starts at an offset, and returns its end.
func (s *splitter) word(start int) int {
	end, simple := start, true
	for end < len(s.text) {
		if isLetter(s.text[end]) {
			end++
			continue
		}
		r, size := utf8.DecodeRuneInString(s.text[end:])
		standsForLetter := (r == '@' || r == '$') && end >= s.codeEnd && end+1 < len(s.text) && isLetter(s.text[end+1])
		if !isAlphanumeric(r) && !standsForLetter {
			break
		}
		end, simple = end+size, false
	}
	s.add(start, end, wordWidth, concepts{})
	switch {
	case s.text[start:end] == "US":
		// The country is not the pronoun.
		s.folded = append(s.folded, "usa"...)
	case simple:
		for i := start; i < end; i++ {
			s.folded = append(s.folded, s.text[i]|0x20)
		}
	default:
		var wasDisguised bool
		if s.folded, wasDisguised = appendWord(s.folded, s.text[start:end]); wasDisguised {
			s.words[len(s.words)-1].shape = disguised.set()
		}
	}
	s.folded = append(s.folded, ' ')
	return end
}

// token notes the shape of the run of ASCII that starts at an offset, and returns its end.
func (s *splitter) token(start int) int {
	end, letters := start, true
	for ; end < len(s.text) && isTokenByte(s.text[end]); end++ {
		letters = letters && isLetter(s.text[end]) && (end == start || s.text[end] >= 'a')
	}
	if letters {
		return end
	}
	token := strings.Trim(strings.TrimRight(s.text[start:end], ".:?="), "_")
	if code := s.tokenClassifier.classify(token); code.isCode {
		s.addShape(start, start+len(token), code.shape)
		s.codeEnd = start + len(token)
	}
	return end
}

func (s *splitter) punctuation(at int, r rune, rest string) {
	if shape, length := markAt(s.text, at); length > 0 {
		s.addShape(at, at+length, shape)
	}
	switch r {
	case '.', '!', '?':
		if at >= s.codeEnd && endsSentence(s.text[:at], rest) {
			s.endSentence(at)
		}
	case '。':
		s.endSentence(at)
	case '\n':
		if line := strings.TrimLeft(rest, " \t\r"); line == "" || strings.ContainsRune("\n-*#", rune(line[0])) || startsEntry(line) {
			s.endSentence(at)
		}
	case ',', ';', ':', '(', ')', '—', '–':
		s.next.clause++
	case '-':
		if strings.HasPrefix(rest, " ") {
			s.next.clause++
		}
	case '"', '\'', '`', '“', '‘', '«', '„', '「':
		s.openQuote(at, r, rest)
	}
}

func endsSentence(before, rest string) bool {
	if strings.HasSuffix(before, "e.g") || strings.HasSuffix(before, "i.e") || strings.HasSuffix(before, "..") {
		return false
	}
	return rest == "" || !isLetter(rest[0]) && !isDigit(rest[0]) && !strings.ContainsRune("./\\", rune(rest[0]))
}

// startsEntry reports whether a line starts with "name:", as in a docstring's list of arguments.
func startsEntry(line string) bool {
	end := 0
	for end < len(line) && (isLetter(line[end]) || line[end] == '_') {
		end++
	}
	return end > 0 && strings.HasPrefix(line[end:], ": ")
}

func (s *splitter) endSentence(at int) {
	if len(s.words) > 0 && s.words[len(s.words)-1].sentence == s.next.sentence {
		s.addShape(at, at, sentenceEnd.set())
		s.next.sentence++
		s.next.clause++
	}
}

func (s *splitter) openQuote(at int, mark rune, rest string) {
	const longest = 240
	if at < s.quoteEnd || at > 0 && isLetter(s.text[at-1]) {
		return
	}
	closers := string(mark)
	if mark >= utf8.RuneSelf {
		closers = "”’»“」"
	}
	if length := strings.IndexAny(rest[:min(len(rest), longest)], closers); length > 0 {
		s.quoteEnd = len(s.text) - len(rest) + length + 1
	}
}
