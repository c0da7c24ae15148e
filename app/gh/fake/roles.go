package fake

import (
	"cmp"
	"net/http"
	"strings"
)

// Role is what a person may do in a repository. Any other value is a custom role based on write.
type Role string

// The roles that GitHub defines.
const (
	RoleNone     Role = ""
	RoleRead     Role = "read"
	RoleTriage   Role = "triage"
	RoleWrite    Role = "write"
	RoleMaintain Role = "maintain"
	RoleAdmin    Role = "admin"
)

// SetRole gives a user a role. At first nobody has one. Anyone can read a public repository.
func (r *Repo) SetRole(user string, role Role) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roles[strings.ToLower(user)] = role
}

// permission is the coarser name that the API gives beside the role.
func (role Role) permission() string {
	switch role {
	case RoleNone:
		return "none"
	case RoleRead, RoleTriage:
		return "read"
	case RoleAdmin:
		return "admin"
	default:
		return "write"
	}
}

func getCollaboratorPermission(c *call) (any, error) {
	if !c.token.reaches(c.repo) { // even a public repository keeps this to itself
		return nil, errNotAccessible
	}
	user := c.req.PathValue("user")
	if !ownerName.MatchString(user) {
		return nil, refuse(http.StatusNotFound, user+" is not a user")
	}
	role := c.repo.roles[strings.ToLower(user)]
	if c.repo.public.Load() {
		role = cmp.Or(role, RoleRead)
	}
	return object{"permission": role.permission(), "role_name": role, "user": userOf(user)}, nil
}
