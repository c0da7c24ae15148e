package egress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseNetrc(t *testing.T) {
	logins, err := ParseNetrc("# registries\r\nmachine A.example login u password p # ours\r\n" +
		"machine a.example:8443\n\tpassword #token\n" +
		`machine [2001:db8::1]:4873 account x password "two \"words\""`)
	must(t, err)
	got := map[Address]string{}
	for address, login := range logins {
		got[address] = login.header()
	}
	want := map[Address]string{"a.example:443": "Basic dTpw", "a.example:8443": "Bearer #token", "[2001:db8::1]:4873": `Bearer two "words"`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("headers (-want +got):\n%s", diff)
	}
	if printed := fmt.Sprintf("%v %#[1]v", Policy{Logins: logins}); strings.Contains(printed, "token") {
		t.Errorf("a printed policy shows a secret: %s", printed)
	}
}

func TestBadNetrc(t *testing.T) {
	for content, want := range map[string]string{
		"password secret":                       "line 1: a word is out of place",
		"machine a.example\npassword my secret": "line 2: a word is out of place",
		"default password secret":               "line 1: a default login",
		"machine a.example login secret":        "line 1: the machine has no password",
		"machine a.example password":            "the last password has no value",
		"machine u:secret@a.example password p": "not a host",
		"machine https://a.example password p":  "not a host",
		"machine *.example password secret":     "not a host",
		"machine a login u:secret password p":   "colon",
		"machine a password secret\x00":         "control character",

		"machine a password secret\nmachine A:443 password secret": "line 2: the machine has an entry already",
	} {
		if _, err := ParseNetrc(content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error with %q and no secret", content, err, want)
		}
	}
}
