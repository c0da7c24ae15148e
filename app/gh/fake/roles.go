package fake

import (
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

// SetRole gives a user a role. At first nobody has one, but for a person who
// owns the repository, who is its admin. Anyone can read a public repository.
func (r *Repo) SetRole(user string, role Role) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roles[strings.ToLower(user)] = role
}

func (r *Repo) roleOf(user string) Role {
	role := r.roles[strings.ToLower(user)]
	switch {
	case strings.EqualFold(user, r.Owner):
		return RoleAdmin
	case role == RoleNone && r.public.Load():
		return RoleRead
	}
	return role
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

type collaboratorJSON struct {
	Permission string   `json:"permission"`
	RoleName   Role     `json:"role_name"`
	User       userJSON `json:"user"`
}

func getCollaboratorPermission(c *call) (reply, error) {
	if !c.token.reaches(c.repo) { // even a public repository keeps this to itself
		return reply{}, errNotAccessible
	}
	user := c.req.PathValue("user")
	if !ownerName.MatchString(user) {
		return reply{}, refuse(http.StatusNotFound, user+" is not a user")
	}
	role := c.repo.roleOf(user)
	return reply{http.StatusOK, collaboratorJSON{role.permission(), role, c.github.userJSON(user)}}, nil
}
