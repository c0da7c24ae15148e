package jsontree

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestTreeKeepsWhatEncodingJSONLoses(t *testing.T) {
	const document = " {\"b\": 1, \"A\" : [ null , {\"x\":\"\xff\"} ], \"b\": 9007199254740993}\n"
	root, err := Parse([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	inner := root.Get("A").Step("1")
	if got := string(inner.Raw()); got != "{\"x\":\"\xff\"}" || !strings.HasPrefix(document[inner.Offset():], got) {
		t.Errorf("raw %q at %d", got, inner.Offset())
	}
	if len(root.Members()) != 3 || string(root.Get("b").Raw()) != "9007199254740993" || root.Get("a") != nil || root.Count() != 7 {
		t.Errorf("members of %s", root.Canonical())
	}
	if null := root.Get("A").Step("0"); null == nil || null.IsSet() || root.Get("b", "c", "d").IsSet() {
		t.Error("null and absent are confused")
	}
}

func TestCanonical(t *testing.T) {
	got := Lenient([]byte(`{"z": "\u0041", "name": 1, "a": [ {"name": 2} ]}`)).Canonical("name")
	if want := `{"a":[{"name":2}],"z":"A"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPointerRoundTrip(t *testing.T) {
	keys := []string{"a/b", "~1", ""}
	if pointer := Pointer(keys...); pointer != "/a~1b/~01/" || !slices.Equal(Keys(pointer), keys) {
		t.Errorf("got %q", pointer)
	}
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{``, `{}`, `[1,]`, `{"a"}`, `{"a":1,"a":[true,"\ud800"]}`, `1 2`, `[`, `-0.1e5`, `]`, strings.Repeat("[", 300)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Parse(data)
		if errors.Is(err, ErrTooLarge) {
			return
		}
		if (err == nil) != json.Valid(data) || err == nil && !json.Valid([]byte(value.Canonical())) {
			t.Errorf("Parse(%q): %v", data, err)
		}
	})
}
