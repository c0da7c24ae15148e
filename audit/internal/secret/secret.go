// Package secret masks credentials in text. A mask names the kind of secret that stood there, so
// that masked text can be kept, shown and linted without the secret.
package secret

import (
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// format is one kind of credential.
type format struct {
	name string
	// certain formats are issued as secrets. The others only look like one.
	certain bool
	// cues spare most text the pattern, whose first group is the secret.
	cues    []string
	pattern func() *regexp.Regexp
}

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func token(name, pattern string, cues ...string) format {
	return format{name: name, certain: true, cues: cues, pattern: lazily(`(?:^|[^A-Za-z0-9]|\\[nrt])(` + pattern + `)`)}
}

const (
	credential     = "credential"
	urlPassword    = "URL password"
	credentialWord = `(?i:api[_ -]?key|access[_ -]?key|secret(?:[_ -]?key)?|token|passw(?:or)?d)`
)

var formats = []format{
	{"private key", true, []string{"PRIVATE KEY"}, lazily(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:[\w+/=:,\s]|\\[nr]|-\w){60,})`)},
	token("GitHub token", `gh[pousr]_[\w.-]{35,}\w|github_pat_\w{60,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	token("GitLab token", `glpat-[\w-]{20,}`, "glpat-"),
	token("AWS access key", `(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "AKIA", "ASIA"),
	token("Slack token", `(?:xox[abeprs]|xapp)-\d[\w-]{20,}`, "xox", "xapp-"),
	token("Anthropic key", `sk-ant-[\w-]{32,}`, "sk-ant-"),
	token("OpenAI key", `sk-(?:proj|svcacct|admin|or-v1)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}`, "sk-"),
	token("Google key", `AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{39,}\w`, "AIza", "GOCSPX-", "ya29."),
	token("Stripe key", `[sr]k_live_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{32,}`, "k_live_", "whsec_"),
	token("npm token", `npm_[A-Za-z0-9]{36}`, "npm_"),
	token("PyPI token", `pypi-AgE[\w-]{50,}`, "pypi-"),
	token("Hugging Face token", `hf_[A-Za-z0-9]{34,}`, "hf_"),
	token("SendGrid key", `SG\.[\w-]{22}\.[\w-]{43}`, "SG."),
	token("service token", `(?:shp(?:at|ss|ca)_|do[opr]_v1_|lin_api_|ntn_|sbp_|gsk_|xai-|pplx-|tvly-(?:dev-)?|dapi|glsa_|ATATT3|sntrys_)[\w=]{32,}`,
		"shp", "_v1_", "lin_api_", "ntn_", "sbp_", "gsk_", "xai-", "pplx-", "tvly-", "dapi", "glsa_", "ATATT3", "sntrys_"),
	{"webhook secret", true, []string{"hooks"}, lazily(`(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{23,})`)},
	{"JSON Web Token", false, []string{"eyJ"}, lazily(`\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})`)},
	{urlPassword, false, []string{"@"}, lazily(`\w://[^\s:/@]*:([^\s/@\[]{8,})@[\w\[]`)},
	{credential, false, []string{"efault"}, lazily(credentialWord + `\b[^\n]{0,80}?(?i:default)\w*(?: is| to)?\W{1,4}(\w[\w+/=~-]{19,})`)},
	{credential, false, []string{"earer ", "asic ", "=", ":"}, lazily(`(?:\bBearer |Authorization: Basic |` + credentialWord + `\\?["']? ?[:=] ?\\?["']?)([\w+/=~-]{20,})`)},
}

// Mask replaces each secret in content. Masked text stays as it is.
func Mask(content string) string {
	if !mayHoldSecret(content) {
		return content
	}
	for _, f := range formats {
		if slices.ContainsFunc(f.cues, func(cue string) bool { return strings.Contains(content, cue) }) {
			content = f.maskIn(content)
		}
	}
	return content
}

// mayHoldSecret looks for what every format needs: a long word that is not all lower case, or a URL with a login.
func mayHoldSecret(content string) bool {
	const shortest = 20
	length, varied := 0, false
	for i := range len(content) {
		switch c := content[i]; {
		case c >= '0' && c <= '9', c >= 'A' && c <= 'Z':
			length, varied = length+1, true
		case c >= 'a' && c <= 'z', strings.IndexByte("_-+/=~", c) >= 0:
			length++
		case c == '@' && strings.Contains(content[max(0, i-512):i], "://"):
			return true
		default:
			length, varied = 0, false
		}
		if length >= shortest && varied {
			return true
		}
	}
	return false
}

func (f format) maskIn(content string) string {
	var out strings.Builder
	copied := 0
	for _, span := range f.pattern().FindAllStringSubmatchIndex(content, -1) {
		start, end := span[2], span[3]
		if found := content[start:end]; !isPlaceholder(found) && f.fits(content[max(0, span[0]-16):start], found) {
			out.WriteString(content[copied:start] + mask(f.name, found))
			copied = end
		}
	}
	return out.String() + content[copied:]
}

// otherToken names the tokens that are no credentials.
var otherToken = lazily(`(?i)(page|next|cursor|continuation|sync|base|quote|from|to|sell|buy)[_ -]?token`)

// fits holds for what the pattern found after the given text, unless that is plainly something else.
func (f format) fits(before, found string) bool {
	if f.certain {
		// Words may follow the header of a key, but its body has long lines.
		return slices.ContainsFunc(strings.Fields(found), func(word string) bool { return len(word) >= 20 })
	}
	return looksRandom(found) && !strings.HasPrefix(found, "0x") && !otherToken().MatchString(before)
}

// mask ends in enough of a hash to tell two secrets apart, and too little to confirm a guess.
func mask(name, secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("(masked-%s-%x)", strings.ReplaceAll(name, " ", "-"), sum[:2])
}

var placeholder = lazily(`(?i)example|sample|dummy|changeme|placeholder|redacted|masked|your[_-]|[_-]here|passw|xxxxx|000000|123456|abcdef|\.\.\.|\*\*\*|[<{]|^\$|` +
	`eyJzdWIiOiIxMjM0NTY3ODkw`) // The token that every JWT tutorial shows.

func isPlaceholder(value string) bool {
	const leastBitsForEachByte = 2.8
	// A long key holds any short word sooner or later.
	return placeholder().MatchString(value[:min(len(value), 120)]) || entropy(value) < leastBitsForEachByte
}

// looksRandom tells a generated value from a name such as GITHUB_PERSONAL_ACCESS_TOKEN or getOAuth2AccessToken.
func looksRandom(value string) bool {
	const fewestRuns = 3
	runs := 0
	for i := range len(value) {
		if isDigit(value[i]) && (i == 0 || !isDigit(value[i-1])) {
			runs++
		}
	}
	return runs >= min(fewestRuns, 1+len(value)/16) && strings.ContainsFunc(value, func(r rune) bool { return r >= 'A' && r != '_' })
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func entropy(value string) float64 {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if share := float64(count) / float64(len(value)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// Masked is a secret that Mask replaced.
type Masked struct {
	// Mask is what stands in its place, and Kind is a name such as "GitHub token".
	Mask, Kind string
	// Certain is false for something that only looks like a secret.
	Certain bool
}

var maskPattern = lazily(`\(masked-([A-Za-z-]+)-[0-9a-f]{4}\)`)

// MaskedIn lists the masks in text that has been through Mask.
func MaskedIn(content string) []Masked {
	if !strings.Contains(content, "(masked-") {
		return nil
	}
	var found []Masked
	for _, match := range maskPattern().FindAllStringSubmatch(content, -1) {
		kind := strings.ReplaceAll(match[1], "-", " ")
		if i := slices.IndexFunc(formats, func(f format) bool { return f.name == kind }); i >= 0 {
			found = append(found, Masked{Mask: match[0], Kind: kind, Certain: formats[i].certain})
		}
	}
	return found
}
