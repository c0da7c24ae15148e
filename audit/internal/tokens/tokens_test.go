package tokens

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCountingWordByWordGivesTheVocabularysOwnCount(t *testing.T) {
	parts := strings.Split("a|the|Path|URL|s|'|'s|'LL|re|1|2345| |  |\t|\n|\r\n|/|_|\"|\":{\"|.|,|é|\u0301|日本|²|\u00a0|😀|\xff|\x00", "|")
	dice, counter := rand.New(rand.NewPCG(1, 1)), Counter{}
	for range 5000 {
		var text strings.Builder
		for range dice.IntN(12) {
			text.WriteString(parts[dice.IntN(len(parts))])
		}
		want, err := vocabulary().Count(text.String())
		if got := counter.Count(text.String()); err != nil || got != want {
			t.Fatalf("%q: got %d, want %d (%v)", text.String(), got, want, err)
		}
	}
}
