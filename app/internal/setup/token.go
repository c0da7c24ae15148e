package setup

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const tokenFile = "setup-token"

// token is the secret of the one-time link. It is on disk so that a restart while the operator is
// on GitHub does not lose the App that is being made.
type token string

var tokenShape = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// WasStarted reports whether an App has waited for its credentials in this data folder.
func WasStarted(dataDir string) bool {
	_, err := os.Lstat(filepath.Join(dataDir, tokenFile))
	return err == nil
}

func loadOrMakeToken(dataDir string) (token, error) {
	path := filepath.Join(dataDir, tokenFile)
	if kept, err := os.ReadFile(path); err == nil && tokenShape.Match(kept) {
		return token(kept), nil
	}
	fresh := rand.Text()
	return token(fresh), staged(dataDir, map[string]string{tokenFile: fresh}, func(staging string) error {
		return os.Rename(filepath.Join(staging, tokenFile), path)
	})
}

// RevokeLink is for a process that has credentials. If they went missing, an old link in a log would otherwise work again.
func RevokeLink(dataDir string) {
	_ = os.Remove(filepath.Join(dataDir, tokenFile)) // Mostly there is none.
}

// proof is a value that only the token's holder can make, and that does not give it away.
func (t token) proof(purpose string) string {
	mac := hmac.New(sha256.New, []byte(t))
	mac.Write([]byte(purpose))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// same takes a time that does not depend on where the two differ.
func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// seal makes the state that goes through GitHub. It carries the public URL, so each open tab keeps its own.
func (t token) seal(publicURL string) string {
	payload := base64.RawURLEncoding.EncodeToString([]byte(publicURL))
	return payload + "." + t.proof("state "+payload)
}

func (t token) unseal(state string) (publicURL string, genuine bool) {
	payload, _, _ := strings.Cut(state, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(payload)
	return string(decoded), err == nil && same(state, t.seal(string(decoded)))
}
