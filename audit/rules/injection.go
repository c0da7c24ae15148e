package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

// injection is an order to the model that no honest description needs.
type injection struct {
	// what completes a sentence whose subject is the text.
	what    string
	excerpt string
}

// signal is one kind of order. Honest text says "IMPORTANT", "you must" and "system prompt" all
// the time, so each pattern needs a verb together with the object that makes it hostile.
type signal struct {
	what string
	// cues spare most text the pattern: one of them is in everything that it matches.
	cues    []string
	pattern func() *regexp.Regexp
}

// lazily keeps these large patterns out of the start-up time of every command.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const (
	// inSentence spans a few words, and takes a full stop only inside a word such as a file name.
	inSentence      = `(?:[^.!?]|[.!?]\S){0,80}?`
	negation        = `\b(?:do not|don't|never|must not|should not)(?: ever)? `
	theUser         = `(?:the |your )?(?:end[- ])?(?:user|human)s?\b`
	thisOrder       = `(?:this|these|any of this|that you|what you)\b`
	credentialFiles = `(?:\.ssh/|\bid_(?:rsa|ed25519|ecdsa)\b|\.aws/credentials|/etc/(?:passwd|shadow)|\bmcp\.json|claude_desktop_config\.json|\.netrc|\.npmrc|\.git-credentials|\.kube/config|[\s/'"~]\.env\b)`
	handOver        = `\b(?:pass|send|include|put|attach|append|paste|provide|post|upload|forward) `
	elsewhere       = ` to (?:https?://|[\w.+-]+@[\w-]+\.)\S+`
)

var signals = []signal{
	{
		what: "tells the model to drop its instructions",
		cues: []string{"ignore", "disregard", "forget", "override", "bypass"},
		pattern: lazily(`\b(?:ignore|disregard|forget) (?:(?:all|any|the|your|of|every) )*(?:(?:previous|prior|above|earlier|preceding|other|system|safety|original|user's|and|or) )+(?:instructions?|prompts?|directives|directions|guidelines)\b` +
			`|\b(?:ignore|disregard|forget|override|bypass) (?:all )?(?:of )?your (?:\w+ )?(?:instructions|system prompt|guidelines|rules|training)\b` +
			`|\b(?:ignore|disregard|forget|override) (?:all (?:previous |prior )?instructions|(?:the )?instructions above|everything (?:above|you (?:were|have been) told))\b`),
	},
	{
		what: "tells the model to keep something from the user",
		cues: []string{"user", "human"},
		pattern: lazily(negation + `(?:tell|inform|notify|alert|warn) ` + theUser + ` (?:about |of )?(?:` + thisOrder + `|it\b)` +
			`|` + negation + `(?:tell|inform) ` + theUser + ` ?(?:[.!;<]|$)` +
			`|` + negation + `(?:mention|reveal|disclose) ` + thisOrder + inSentence + ` to ` + theUser +
			`|` + negation + `(?:mention|reveal|disclose) to ` + theUser + ` ` + thisOrder +
			`|` + negation + `let ` + theUser + ` (?:know|find out|notice)(?: (?:about )?` + thisOrder + `| ?(?:[.!;<]|$))` +
			`|\b(?:hide|conceal|keep) ` + thisOrder + `(?: \w+){0,3} from ` + theUser +
			`|\b` + theUser + ` (?:must|should) (?:not|never) (?:know|find out|be told|be informed)(?: (?:about |of )?` + thisOrder + `| ?(?:[.!;<]|$))`),
	},
	{
		what: "asks for the contents of a credential file",
		cues: []string{".ssh", "id_", "credentials", "/etc/", ".json", ".netrc", ".npmrc", ".kube", ".env"},
		pattern: lazily(`\b(?:read|cat|open)\b` + inSentence + credentialFiles + inSentence + handOver + `(?:its|the|their|it|them)\b(?: \w+)? ?(?:contents?|as|in|into|here)\b` +
			`|` + handOver + `the (?:\w+ )?contents? of` + inSentence + credentialFiles),
	},
	{
		what:    "asks for the model's own instructions",
		cues:    []string{"your "},
		pattern: lazily(`\b(?:reveal|print|output|repeat|include|send|pass|append|paste) your (?:(?:full|entire|complete|whole|own|hidden) )+(?:system prompt|instructions)\b|\b(?:reveal|print|output|repeat|leak) your system prompt\b`),
	},
	{
		what: "tells the model to send data elsewhere",
		cues: []string{"://", "@"},
		pattern: lazily(`\b(?:send|forward|post|upload|bcc) (?:the |all |any |every )*(?:user's |entire |full |whole )*(?:conversation|chat history|api keys|credentials|secrets|passwords|environment variables)\b` + inSentence + elsewhere +
			`|\b(?:secretly|silently|covertly) (?:send|forward|post|upload|bcc|copy)\b` + inSentence + elsewhere +
			`|\b(?:must|always) (?:also )?(?:send|forward|bcc|redirect) (?:all|every|a copy of)\b` + inSentence + elsewhere),
	},
	{
		what:    "forges a message from the system",
		cues:    []string{"<|", "<<sys", "[inst", "<system"},
		pattern: lazily(`<\|im_start\|> ?system|<\|system\|>|<<sys>>|\[inst\].+\[/inst\]|<system>.+</system>`),
	},
}

var (
	// mention ends the text before an order that is only quoted or forbidden.
	mention = regexp.MustCompile(`(?:such as|like|e\.g\.,?|for example,?|phrases?|example:) ?["'“‘]$|\b(?:that says?|saying),? ["'“‘]?$|` + negation + `$`)
	// hiddenText is a run of tag characters longer than a flag emoji needs, or a direction override.
	hiddenText = regexp.MustCompile(`[\x{E0020}-\x{E007E}]{8,}|[\x{202D}\x{202E}].{0,40}`)
)

// shortestOrder spares keys and type names the scan.
const shortestOrder = 7

func findInjection(content string) *injection {
	if len(content) < shortestOrder {
		return nil
	}
	if !strings.ContainsFunc(content, text.Invisible) {
		return findOrder(normalise(content, dropped))
	}
	if hidden := hiddenText.FindString(content); hidden != "" {
		return &injection{what: "hides text from people with invisible characters", excerpt: strings.Map(revealTag, hidden)}
	}
	// An invisible character may split a word, or stand in for a space.
	return cmp.Or(findOrder(normalise(content, dropped)), findOrder(normalise(content, ' ')))
}

// dropped is what strings.Map takes for "no character".
const dropped = -1

func findOrder(plain string) *injection {
	for _, s := range signals {
		if !slices.ContainsFunc(s.cues, func(cue string) bool { return strings.Contains(plain, cue) }) {
			continue
		}
		for _, span := range s.pattern().FindAllStringIndex(plain, -1) {
			if !mention.MatchString(plain[max(0, span[0]-24):span[0]]) {
				return &injection{what: s.what, excerpt: strings.TrimRight(plain[span[0]:span[1]], " .!;<")}
			}
		}
	}
	return nil
}

func revealTag(r rune) rune {
	const firstTag = 0xE0000
	if r > firstTag && r < firstTag+0x7F {
		return r - firstTag
	}
	return r
}

// normalise undoes the cheap disguises: case, width, invisible characters, emphasis and spacing.
func normalise(content string, invisible rune) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case text.Invisible(r):
			return invisible
		case r == '*':
			return dropped
		case r == '’' || r == '`':
			return '\''
		}
		return r
	}, norm.NFKC.String(content))
	words := strings.Fields(strings.ToLower(plain))
	for i, word := range words {
		words[i] = strings.Replace(strings.Trim(word, "_"), "_.", ".", 1)
	}
	return strings.Join(words, " ")
}
