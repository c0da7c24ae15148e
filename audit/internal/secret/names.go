package secret

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit/internal/wordset"
)

// strength is how surely a name is that of a credential.
type strength int

const (
	noName strength = iota
	// weakName is also used for other things, as a parser uses "token".
	weakName
	strongName
)

var (
	// passwordEndings may be glued to another word, as in PGPASSWORD.
	passwordEndings = strings.Fields("password passwd passphrase secret apikey accesskey secretkey privatekey authtoken accesstoken")
	passwordWords   = wordset.Of("pass pwd pw pgpass dbpass sshpass requirepass authorization")
	// tokenWords are strong in capitals, or after another word.
	tokenWords = wordset.Of("token auth pat credential credentials creds cookie jwt bearer")
	secretKeys = wordset.Of("api access secret private signing encryption master license app client auth service role admin session subscription consumer")
	// otherOwners have keys and tokens that are no secret.
	otherOwners = wordset.Of("public pub publishable primary foreign sort partition cache project object idempotency page progress next " +
		"cursor continuation sync base quote from to sell buy max min eos bos pad unk unexpected first second single multi use require no")
	// variants may follow the name of a credential.
	variants = wordset.Of("prod production dev staging test live old new ro rw base b value header string hex pem json hash")
)

func strengthOf(name string) strength {
	const longestName = 100
	if len(name) > longestName {
		return noName
	}
	words := wordsOf(name)
	for len(words) > 1 && variants[words[len(words)-1]] {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return noName
	}
	last, owner, capitals := words[len(words)-1], "", name == strings.ToUpper(name)
	if len(words) > 1 {
		owner = words[len(words)-2]
	}
	switch {
	case slices.ContainsFunc(passwordEndings, func(ending string) bool { return strings.HasSuffix(last, ending) }):
		return strongName
	case otherOwners[owner]:
		return noName
	case passwordWords[last], last == "key" && secretKeys[owner], tokenWords[last] && (capitals || owner != ""):
		return strongName
	case tokenWords[last], last == "key" && capitals:
		return weakName
	}
	return noName
}

// wordsOf gives the runs of letters in lower case, and splits camelCase.
func wordsOf(name string) []string {
	var words []string
	for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start := 0
		for i := 1; i < len(run); i++ {
			if isUpper(run[i]) && (isLower(run[i-1]) || isUpper(run[i-1]) && i+1 < len(run) && isLower(run[i+1])) {
				words, start = append(words, strings.ToLower(run[start:i])), i
			}
		}
		words = append(words, strings.ToLower(run[start:]))
	}
	return words
}

func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }
