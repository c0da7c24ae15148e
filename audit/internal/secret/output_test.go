package secret

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

// printedForms has a ? for the value.
var printedForms = []string{
	// Node.
	"{\n  DB_PASSWORD: '?',\n  PORT: '5432'\n}", `{ PGPASSWORD: "?" }`, "{ dbPassword: `?` }", "{ 'x-api-key': '?' }", "Map(1) { 'password' => '?' }",
	"{ DB_PASSWORD: \x1b[32m'?'\x1b[39m }", "spawnargs: [\n  '--password',\n  '?'\n]", "{ AUTH: 'Bearer ?' }", "auth: { user: 'app', pass: '?' }",
	// Python.
	"environ({'MYSQL_PWD': '?', 'HOME': '/'})", "Settings(client_secret='?', port=1)", "{b'authorization': b'Bearer ?'}", "os.environ['SECRET_KEY_BASE'] = '?'",
	// Go.
	"{User:app Password:? Port:5432}", `main.Config{APIKey:"?"}`, "map[Authorization:[Bearer ?] Host:[a]]", `http.Header{"X-Api-Key":[]string{"?"}}`,
	`level=ERROR db.password=? port=1`, "[HOME=/ PGPASSWORD=? TERM=dumb]", "app:?@tcp(db:3306)/notes",
	// Shells.
	"PGPASSWORD=?\nHOME=/", `declare -x GITHUB_TOKEN="?"`, "+ PGPASSWORD='?' psql", "psql --password=? -h db", "//npm.example/:_authToken=?",
	// JSON, YAML and others.
	`{"password":"?"}`, `{"msg":"{\"access_token\": \"?\"}"}`, "password: ?\nuser: app", "Authorization: Bearer ?\r\n",
	"GET /a?api_key=?&b=1", "Server=db;Pwd=?;Port=1", "cut off at PGPASSWORD: '?",
}

func fill(form, value string) string {
	at := strings.LastIndex(form, "?")
	return form[:at] + value + form[at+1:]
}

func TestOutputIsMaskedByName(t *testing.T) {
	for _, form := range printedForms {
		for value, mask := range map[string]string{"Winter-Tulip-77!": credentialMask, "k9Vx2mQp7Lz": credentialMask, "hunter2": quietMask, "sunshine": quietMask} {
			if got, want := MaskOutput(fill(form, value)), fill(form, mask); got != want || MaskOutput(got) != got {
				t.Errorf("got %q, want %q", got, want)
			}
			// A listing or a source keeps what may be a word.
			want := fill(form, map[string]string{credentialMask: mask, quietMask: value}[mask])
			if got := Mask(fill(form, value)); got != want {
				t.Errorf("as written text: got %q, want %q", got, want)
			}
		}
	}
}

func TestAllOfAValueIsMasked(t *testing.T) {
	login := base64.StdEncoding.EncodeToString([]byte("app:sunshine"))
	for printed, want := range map[string]string{
		"AUTH: 'Basic " + login + "'":                    "AUTH: 'Basic ?'",
		"sent Basic " + login + " twice":                 "sent Basic ? twice",
		`password: 'two \'plain\' words', a: 1`:          "password: '?', a: 1",
		`PGPASSWORD='it'\''s mine' psql`:                 "PGPASSWORD='?' psql",
		"PGPASSWORD=two plain words\nHOME=/":             "PGPASSWORD=?\nHOME=/",
		"PRIVATE_KEY: 'one\\n' +\n    'two\\n',\n  A: 1": "PRIVATE_KEY: '?',\n  A: 1",
		"Cookie: a=1; session=sunshine\nHost: a":         "Cookie: ?\nHost: a",
		"redis://:hunter2@db:6379":                       "redis://:?@db:6379",
		"{ DB_PASSWORD: 'WINTER_TULIP' }":                "{ DB_PASSWORD: '?' }",
		"postgres://app:sun@shine@db/notes":              "postgres://app:?@db/notes",
		"{ auth: 'app:sunshine', PIN_SECRET: 73918 }":    "{ auth: '?', PIN_SECRET: ? }",
	} {
		if got := MaskOutput(printed); got != fill(strings.Replace(want, "?", quietMask, strings.Count(want, "?")-1), quietMask) {
			t.Errorf("%q became %q", printed, got)
		}
	}
}

func TestOutputThatTellsOfASettingIsLeft(t *testing.T) {
	for _, honest := range []string{
		"{ API_TOKEN: 'placeholder', DB_PASSWORD: undefined, SECRET: '', AUTH: 'none', USE_AUTH: '1' }", "GITHUB_TOKEN: not set", "API_KEY: [ 'Required' ]",
		"{ apiKey: 'An API key is required' }", "Missing: ['API_TOKEN', 'DB_PASSWORD']", "required: ['password', 'hostname']", "KeyError: 'API_TOKEN'",
		"Run it with GITHUB_TOKEN=your_token or --token <token>", "export API_KEY=$MY_KEY", "Error: invalid token: signature has expired",
		"SyntaxError: Unexpected token: '}'", "{ token: 'punc', key: 'item-12', credentials: 'include' }", "password: Field required", "# pass: 12",
		"const token = process.env.API_TOKEN;", "    connect(password=password, api_key=settings.api_key, secret=os.environ['A'])", "password: z.string().min(8),",
		`throw new Error("Bad password: " + name + ".")`, "PWD=/übung\nGOOGLE_APPLICATION_CREDENTIALS=/tmp/key-1.json",
		"MAX_TOKEN=4096 TOKEN_LIMIT=100000 AUTH_MODE=oauth2",
		"src/auth.ts:12:5: error", "at login (/app/token:12:5)", "npm error path node_modules/secret: 'not found'",
		"Basic configuration is missing", "SecretStr('**********')",
		"    --password string   the password", "FATAL: password authentication failed for user \"app\"",
		"required: ['API_TOKEN', 'S3_BUCKET']", "{ password: 'DB_PASSWORD' }", "ssh://git@host.test:22/a.git", "nextPageToken: 'Zk93xQ72pLw1'",
	} {
		if got := MaskOutput(honest); got != honest {
			t.Errorf("%q became %q", honest, got)
		}
	}
}

func TestDisguisedSecretsAreMasked(t *testing.T) {
	token := "ghp_" + generated(mixed, 36)
	for _, invisible := range []string{"\u200b", "\u00ad\ufe0f", "\U000e0041", "\x1b[1m", `\u200b`, `\u{200b}`} {
		split := token[:2] + invisible + token[2:39] + invisible + token[39:]
		// What is invisible stays for the rules to see.
		if got, want := Mask("Use "+split+"."), "Use "+Mask(token)+invisible+invisible+"."; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, secret := range []string{token, "DB_PASSWORD='Winter-Tulip-77!'"} {
			encoded := alphabet.EncodeToString([]byte("The first words stay, and >>> ??? these too: " + secret))
			for _, text := range []string{encoded, encoded[:76] + "\n" + encoded[76:]} {
				if got := Mask("data=" + text); !strings.HasPrefix(got, "data="+text[:60]) || strings.Contains(got, encoded[80:88]) || len(ReadMasks(got).Secrets()) != 1 {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	}
}

func TestGivenCredentialsAreMaskedByValue(t *testing.T) {
	t.Cleanup(func() { remembered.Store(nil) })
	const password = `Qu'ote"d/Tulip+9`
	Remember("DB_PASSWORD", password)
	Remember("DATABASE_URL", "postgres://app:Maple%2FRiver-31@db/notes?sslmode=require&token=Zk93xQ72pLw1")
	Remember("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("app:Cedar-Lake-58")))
	RememberOwn("the operator's own key")
	for _, secret := range []string{password, "Maple/River-31", "Zk93xQ72pLw1", "Cedar-Lake-58", "the operator's own key"} {
		quoted := fmt.Sprintf("%q", secret)
		for _, spelling := range []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret), secret[:5] + "\u2060" + secret[5:]} {
			if got := strings.TrimSuffix(Mask("a"+spelling), "\u2060"); got != "a"+credentialMask && got != "a"+quietMask {
				t.Errorf("%q became %q", spelling, got)
			}
		}
		for _, before := range []string{"", "\x00", "\x00\xff"} {
			encoded := base64.StdEncoding.EncodeToString([]byte(before + secret + "\x00"))
			if got := Mask(encoded); !strings.Contains(got, "(masked-") || len(maskPattern().ReplaceAllString(strings.ReplaceAll(got, quietMask, ""), "")) > 6 {
				t.Errorf("%q became %q", encoded, got)
			}
		}
	}

	// These could be the server's own words, or a stranger's guess.
	Remember("PGPASSWORD", "sunshine")
	RememberIfRandom("k9Vx2mQp7Lz")
	RememberOwn("Short-1!")
	Remember("PASSPHRASE", "this is not a drill")
	Remember("PASSWORD", "$ecretWord")
	const chance = "sunshine sunshines k9Vx2mQp7Lz Short-1! this is not a drill $ecretWord"
	if Mask(chance) != chance || MaskOutput(chance) != strings.ReplaceAll("? sunshines ? ? ? ?", "?", quietMask) {
		t.Errorf("got %q and, in output, %q", Mask(chance), MaskOutput(chance))
	}

	const settings = "test-token true /tmp/key.json gpt-4o-mini-2024-07-18 Qwen2.5-7B-Instruct postgres://app@db/notes require"
	for value := range strings.FieldsSeq(settings) {
		RememberIfRandom(value)
	}
	Remember("API_TOKEN", "test-token")
	Remember("USE_AUTH", "true")
	Remember("APP_CREDENTIALS", "/tmp/key.json")
	if got := MaskOutput(settings); got != settings {
		t.Error(got)
	}
}

func FuzzMaskOutput(f *testing.F) {
	for _, form := range printedForms {
		f.Add(fill(form, "Winter-\u200bTulip-77!"))
	}
	f.Fuzz(func(t *testing.T, printed string) {
		if masked := MaskOutput(printed); masked != printed && !strings.Contains(masked, "(masked-") {
			t.Errorf("%q became %q", printed, masked)
		}
	})
}
