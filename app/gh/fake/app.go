package fake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

const (
	appID          = 271828
	installationID = 31415926
	maxJWTLifetime = 10 * time.Minute
)

// appKey is shared by every server of a process, because generating one is slow.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) {
	return rsa.GenerateKey(rand.Reader, 2048)
})

// App holds the credentials of the registered App. Its default installation may write
// checks, pull requests and security events, and read contents, metadata and
// merge queues.
type App struct {
	ID             int64
	Slug           string
	PrivateKeyPEM  []byte
	WebhookSecret  string
	InstallationID int64
}

// App returns the App's credentials.
func (g *GitHub) App() App {
	key := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.key)}
	return App{
		ID:             appID,
		Slug:           g.registration.Load().slug,
		PrivateKeyPEM:  pem.EncodeToMemory(key),
		WebhookSecret:  g.webhookSecret,
		InstallationID: installationID,
	}
}

func getApp(c *call) (any, error) { return c.github.appJSON(), nil }

type appClaims struct {
	Issuer    json.Number `json:"iss"` // clients send a number or a string
	IssuedAt  *int64      `json:"iat"`
	ExpiresAt *int64      `json:"exp"`
}

// Valid implements jwt.Claims, with no allowance for clock skew.
func (c *appClaims) Valid() error {
	at := now()
	switch {
	case c.Issuer.String() != strconv.Itoa(appID):
		return unauthorized("'Issuer' claim ('iss') must be the ID of the App that signed the token")
	case c.IssuedAt == nil || *c.IssuedAt > at.Unix():
		return unauthorized("'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued")
	case c.ExpiresAt == nil || *c.ExpiresAt <= at.Unix():
		return unauthorized("'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires")
	case *c.ExpiresAt > at.Add(maxJWTLifetime).Unix():
		return unauthorized("'Expiration time' claim ('exp') is too far in the future")
	}
	return nil
}

func (g *GitHub) checkJWT(req *http.Request) error {
	scheme, credential := authorization(req)
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation())
	var claims appClaims
	_, err := parser.ParseWithClaims(credential, &claims, func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil })
	if err != nil || scheme != "bearer" {
		return unauthorized("A JSON web token could not be decoded")
	}
	return claims.Valid()
}

// authorization splits the Authorization header, and lowers the scheme's case.
func authorization(req *http.Request) (scheme, credential string) {
	scheme, credential, _ = strings.Cut(req.Header.Get("Authorization"), " ")
	return strings.ToLower(scheme), credential
}
