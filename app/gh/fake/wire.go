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

// emailDomain follows a login in the address that commits carry.
const emailDomain = "@example.com"

// object is JSON on its way to the App.
type object = map[string]any

type userJSON struct {
	Login string `json:"login"`
	ID    int64  `json:"id"`
	Type  string `json:"type"`
}

func userOf(login string) userJSON {
	id := int64(crc32.ChecksumIEEE([]byte(strings.ToLower(login))))
	user := userJSON{Login: login, ID: id, Type: "User"}
	if strings.HasSuffix(login, "[bot]") {
		user.Type = "Bot"
	}
	return user
}

// accountOf is an owner of repositories or Apps: an organisation, unless it is the maintainer.
func accountOf(login string) userJSON {
	account := userOf(login)
	if login != maintainer {
		account.Type = "Organization"
	}
	return account
}

func (g *GitHub) appJSON() object {
	app := g.registration.Load()
	return object{
		"id": appID, "slug": app.slug, "name": app.name, "owner": accountOf(app.owner), "html_url": g.url + "/apps/" + app.slug,
		"permissions": app.permissions, "events": app.events,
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
