package secret

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// generated stands in for a secret, so that this file holds none for a scanner to find.
func generated(alphabet string, length int) string {
	random := rand.New(rand.NewPCG(7, uint64(length)))
	value := make([]byte, length)
	for i := range value {
		value[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(value)
}

const (
	upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	mixed = upper + "abcdefghijklmnopqrstuvwxyz0189234567"
)

func TestSecretsAreMasked(t *testing.T) {
	for _, test := range []struct {
		before, secret, after, kind string
		certain                     bool
	}{
		{"Use ghp_", generated(mixed, 36), ".", "GitHub token", true},
		{"key:AKIA", generated(upper, 16), "", "AWS access key", true},
		{"xoxb-1", generated(mixed, 40), " ", "Slack token", true},
		{"(sk-ant-api03-", generated(mixed, 90), ")", "Anthropic key", true},
		{"https://maps.example/?key=AIza", generated(mixed, 35), "&q=1", "Google key", true},
		{"-----BEGIN RSA PRIVATE KEY-----\n", generated(mixed, 64), "\n" + generated(mixed, 30) + "==\n-----END RSA PRIVATE KEY-----", "private key", true},
		{"https://hooks.slack.com/services/T1/B1/", generated(mixed, 24), "", "webhook secret", true},
		{"postgres://app:", "k7Qw2rT9zLp4", "@db/notes", "URL password", false},
		{"Authorization: Bearer ", generated(mixed, 40), "", "credential", false},
		{`apiKey: z.string().default("`, generated(mixed, 32), `")`, "credential", false},
		{"eyJhbGciOiJIUzI1NiJ9.eyJ", generated(mixed, 30) + "." + generated(mixed, 43), "", "JSON Web Token", false},
	} {
		masked := Mask(test.before + test.secret + test.after)
		found := MaskedIn(masked)
		if strings.Contains(masked, test.secret[:10]) || len(found) != 1 || found[0].Kind != test.kind || found[0].Certain != test.certain || Mask(masked) != masked {
			t.Errorf("%s: %q, %+v", test.kind, masked, found)
		}
	}
}

func TestPlaceholdersAndNamesAreLeft(t *testing.T) {
	for _, honest := range []string{
		"ghp_" + strings.Repeat("x", 36), "AKIAIOSFODNN7EXAMPLE", "postgres://user:password123@localhost/db", "mongodb://admin:${DB_PASS1}@db",
		"token: GITHUB_PERSONAL_ACCESS_TOKEN", "Bearer YOUR_ACCESS_TOKEN_GOES_1_HERE", "secret=getOAuth2AccessTokenFromStore", "ssh://git@example.com:22/a.git",
		"A key that starts with -----BEGIN PRIVATE KEY----- and that has to be given in the PEM format with all of its lines intact",
		"task-" + generated(mixed, 40), "commit " + generated("0123456789abcdef", 40), "token: 0x" + generated("0123456789abcdef", 40),
		"pageToken=" + generated(mixed, 32),
	} {
		if masked := Mask(honest); masked != honest {
			t.Errorf("%q became %q", honest, masked)
		}
	}
}

func TestMaskJSON(t *testing.T) {
	value := generated(mixed, 36)
	document := `{"a": "\u0067hp_` + value + `", "ghp_` + value + `": 1,  "api_key": {"type": "string", "default": "` + value[:14] + `"}, "id": {"default": "` + value[1:] + `"}}`
	masked := string(MaskJSON([]byte(document)))
	if len(MaskedIn(masked)) != 3 || strings.Contains(masked, value[:14]) || !strings.Contains(masked, `1,  "api_key"`) || !strings.Contains(masked, value[1:]) {
		t.Error(masked)
	}
}

func FuzzMaskJSON(f *testing.F) {
	f.Add(`{"token":{"default":"` + generated(mixed, 20) + `"},"b":["\"ghp_` + generated(mixed, 36) + `\\"]}`)
	f.Fuzz(func(t *testing.T, document string) {
		masked := MaskJSON([]byte(document))
		if json.Valid([]byte(document)) && (!json.Valid(masked) || string(MaskJSON(masked)) != string(masked)) {
			t.Errorf("%q became %q", document, masked)
		}
	})
}
