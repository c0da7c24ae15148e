package dockerfile

import (
	"errors"
	"strings"
	"testing"
)

func rewrite(source string) (string, error) {
	return Rewrite(source, Options{
		Args:     map[string]string{"TARGETARCH": "amd64"},
		Preamble: []string{"LABEL ours=1"},
		Resolve: func(image string) (string, error) {
			if strings.HasPrefix(image, "forbidden") {
				return "", &Refusal{Reason: "not that image"}
			}
			return "id(" + image + ")", nil
		},
	})
}

func TestRewrite(t *testing.T) {
	for name, tc := range map[string]struct{ source, want string }{
		"continuations": {
			"\ufeff# syntax=example/frontend\r\nfrom a\r\nrun one \\ \r\n  # comment\r\n\r\n two\r\nCOPY a \\",
			"# escape=\\|FROM id(a)|LABEL ours=1|RUN one  two|COPY a",
		},
		"another escape": {
			"# escape=`\nFROM a\nRUN one \\\nRUN two `\nthree",
			"# escape=`|FROM id(a)|LABEL ours=1|RUN one \\|RUN two three",
		},
		"a directive that comes too late": {"\n# escape=`\nFROM a\nRUN `\nUSER x", "# escape=\\|FROM id(a)|LABEL ours=1|RUN `|USER x"},
		"arguments": {
			"ARG V=\"22\" TARGETARCH\nARG IMAGE=node:$V\nFROM --platform=$BUILDPLATFORM ${IMAGE}-${TARGETARCH}-${OS:-alpine}",
			"# escape=\\|ARG V=\"22\" TARGETARCH|ARG IMAGE=node:$V|FROM id(node:22-amd64-alpine)|LABEL ours=1",
		},
		"stages": {
			"FROM b as B\nFROM scratch\nFROM B AS c\nCOPY --from=b x y\nCOPY --from=1 x y\nCOPY --from=c x y\nCOPY --fr\"om\"=2 x y",
			"# escape=\\|FROM id(b) AS b|LABEL ours=1|FROM scratch|LABEL ours=1|FROM b AS c|LABEL ours=1|" +
				"COPY --from=0 x y|COPY --from=1 x y|COPY --from=id(c) x y|COPY --from=id(2) x y",
		},
		"flags for speed": {
			"FROM a\nRUN --mount=type=cache,target=\"/a\" --mount=target=/b,type=cache make\nADD --link --chown=\"a:b\" . $DIR",
			"# escape=\\|FROM id(a)|LABEL ours=1|RUN make|ADD --chown=a:b . $DIR",
		},
	} {
		got, err := rewrite(tc.source)
		if got = strings.ReplaceAll(strings.TrimSpace(got), "\n", "|"); err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, tc.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"ADD https://example.invalid/x /":           "download outside",
		"add --chown=1 a h\\\nttp://example.test /": "download outside",
		`ADD ["http\u003a//example.invalid","/"]`:   "download outside",
		`ADD ["http://example.invalid","/"]junk`:    "download outside",
		"ADD $URL /":                                "download outside",
		"ONBUILD ADD x /":                           "ONBUILD",
		"FROM forbidden":                            "not that image",
		"FROM a b":                                  "write FROM",
		"COPY --from=forbidden x y":                 "not that image",
		`COPY --chown="a b" --from=forbidden x y`:   "cannot read the flag",
		`COPY --fr\om=forbidden x y`:                "cannot read the flag",
		"COPY \xa0--from=forbidden x y":             "UTF-8",
		"RUN --network=host true":                   "BuildKit",
		"RUN true \\\\":                             "stray",
		"EOF":                                       "unknown instruction",
	} {
		_, err := rewrite("FROM a\n" + line)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Line != 2 || !strings.Contains(refusal.Reason, want) {
			t.Errorf("%q: got %v, want a refusal of line 2 that says %q", line, err, want)
		}
	}
	if _, err := rewrite("# empty"); err == nil {
		t.Error("a Dockerfile with no FROM was accepted")
	}
}
