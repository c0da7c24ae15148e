package fake

import (
	"hash/crc32"
	"strings"
)

// The people who act through [Repo] and [Pull].
const (
	contributor = "contributor"
	maintainer  = "maintainer"
)

const (
	// emailDomain follows a login in the address that commits carry.
	emailDomain       = "@example.com"
	typeOrganization  = "Organization"
	enterpriseVersion = "3.19.0"
)

type userJSON struct {
	Login string `json:"login"`
	ID    int64  `json:"id"`
	Type  string `json:"type"`
}

func (g *GitHub) userJSON(login string) userJSON {
	id := int64(crc32.ChecksumIEEE([]byte(strings.ToLower(login))))
	user := userJSON{Login: login, ID: id, Type: "User"}
	if strings.HasSuffix(login, "[bot]") {
		user.Type = "Bot"
	}
	return user
}

// accountJSON is an owner of repositories or Apps.
func (g *GitHub) accountJSON(login string) userJSON {
	account := g.userJSON(login)
	if _, isUser := g.users.Load(strings.ToLower(login)); !isUser {
		account.Type = typeOrganization
	}
	return account
}

type appJSON struct {
	ID          int64       `json:"id"`
	Slug        string      `json:"slug"`
	Name        string      `json:"name"`
	Owner       userJSON    `json:"owner"`
	HTMLURL     string      `json:"html_url"`
	Permissions Permissions `json:"permissions"`
	Events      []string    `json:"events"`
}

func (g *GitHub) appJSON() appJSON {
	app := g.registration.Load()
	return appJSON{
		ID: appID, Slug: app.slug, Name: app.name,
		Owner: g.accountJSON(app.owner), HTMLURL: g.url + "/apps/" + app.slug,
		Permissions: app.permissions, Events: app.events,
	}
}

// orNull makes the zero value null in JSON.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// orZero reads a field that a request may leave out.
func orZero[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// assign stores a field if the request has it.
func assign[T any](to, field *T) {
	if field != nil {
		*to = *field
	}
}
