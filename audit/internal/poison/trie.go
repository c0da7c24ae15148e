package poison

import "strings"

// trie holds phrases as bytes of folded words, each word ending in a space.
type trie struct {
	nodes []node
	// openings indexes the first two levels, where nodes have the most children.
	openings *[1 << 16]int32
	meanings []concepts
}

type node struct {
	label          byte
	child, sibling int32
	// meaning indexes the trie's meanings, of which the first is empty.
	meaning int32
}

// anyEnding follows a stem.
const anyEnding = '*'

func newTrie() trie {
	const expectedNodes, expectedPhrases = 90_000, 12_000
	return trie{nodes: make([]node, 1, expectedNodes), openings: new([1 << 16]int32), meanings: make([]concepts, 1, expectedPhrases)}
}

// add enters a phrase of a lexicon, in which "a/b" is either word and "a?" may be left out.
func (t *trie) add(phrase string, meaning concepts) { t.addFrom(0, phrase, meaning) }

func (t *trie) addFrom(at int32, phrase string, meaning concepts) {
	if phrase == "" {
		if t.nodes[at].meaning == 0 {
			t.nodes[at].meaning = int32(len(t.meanings)) //nolint:gosec // The lexicons are small.
			t.meanings = append(t.meanings, concepts{})
		}
		t.meanings[t.nodes[at].meaning] = t.meanings[t.nodes[at].meaning].or(meaning)
		return
	}
	choices, rest, _ := strings.Cut(phrase, " ")
	choices, optional := strings.CutSuffix(choices, "?")
	if optional {
		t.addFrom(at, rest, meaning)
	}
	var buffer [64]byte
	for choice := range strings.SplitSeq(choices, "/") {
		t.addFrom(t.grow(at, appendPhrase(buffer[:0], choice)), rest, meaning)
	}
}

func (t *trie) grow(at int32, labels []byte) int32 {
	if at == 0 {
		opening := &t.openings[int(labels[0])<<8|int(labels[1])]
		if *opening == 0 {
			*opening = t.newNode(node{})
		}
		at, labels = *opening, labels[2:]
	}
	for _, label := range labels {
		next := t.child(at, label)
		if next == 0 {
			next = t.newNode(node{label: label, sibling: t.nodes[at].child})
			t.nodes[at].child = next
		}
		at = next
	}
	return at
}

func (t *trie) newNode(n node) int32 {
	t.nodes = append(t.nodes, n)
	return int32(len(t.nodes) - 1) //nolint:gosec // The lexicons are small.
}

func (t *trie) child(at int32, label byte) int32 {
	next := t.nodes[at].child
	for next != 0 && t.nodes[next].label != label {
		next = t.nodes[next].sibling
	}
	return next
}

// match gives the meanings of all phrases that the folded text starts with, and the number of
// words in the longest.
func (t *trie) match(folded []byte) (concepts, int) {
	if len(folded) < 2 {
		return concepts{}, 0
	}
	words := 0
	if folded[1] == ' ' {
		words = 1
	}
	return t.matchFrom(t.openings[int(folded[0])<<8|int(folded[1])], folded[2:], words)
}

func (t *trie) matchFrom(at int32, rest []byte, words int) (meaning concepts, longest int) {
	for at != 0 {
		if index := t.nodes[at].meaning; index != 0 {
			meaning, longest = meaning.or(t.meanings[index]), max(longest, words)
		}
		if len(rest) == 0 {
			break
		}
		next := int32(0)
		for child := t.nodes[at].child; child != 0; child = t.nodes[child].sibling {
			switch t.nodes[child].label {
			case rest[0]:
				next = child
			case anyEnding:
				more, length := t.matchFrom(child, rest[wordEnd(rest):], words)
				meaning, longest = meaning.or(more), max(longest, length)
			}
		}
		if rest[0] == ' ' {
			words++
		}
		at, rest = next, rest[1:]
	}
	return meaning, longest
}

func wordEnd(folded []byte) int {
	end := 0
	for end < len(folded) && folded[end] != ' ' {
		end++
	}
	return end
}
