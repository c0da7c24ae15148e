package fake

// Access is the level of one permission. The zero value is no access.
type Access string

// The levels of access. Write includes Read.
const (
	Read  Access = "read"
	Write Access = "write"
)

func (a Access) covers(wanted Access) bool { return a == wanted || a == Write && wanted == Read }

// Permissions are what a token may do.
type Permissions struct {
	Checks         Access `json:"checks,omitempty"`
	Contents       Access `json:"contents,omitempty"`
	MergeQueues    Access `json:"merge_queues,omitempty"`
	Metadata       Access `json:"metadata,omitempty"`
	PullRequests   Access `json:"pull_requests,omitempty"`
	SecurityEvents Access `json:"security_events,omitempty"`
}

var granted = Permissions{
	Checks: Write, PullRequests: Write, SecurityEvents: Write,
	Contents: Read, Metadata: Read, MergeQueues: Read,
}

// permission is a level of access under its name in the API.
type permission struct {
	name   string
	access Access
}

var (
	readMetadata = permission{"metadata", Read}
	readContents = permission{"contents", Read}
	readChecks   = permission{"checks", Read}
	writeChecks  = permission{"checks", Write}
	readPulls    = permission{"pull_requests", Read}
	writePulls   = permission{"pull_requests", Write}
	readAlerts   = permission{"security_events", Read}
	writeAlerts  = permission{"security_events", Write}
)

func (p Permissions) allow(wanted permission) bool {
	held := p.field(wanted.name)
	return held != nil && held.covers(wanted.access)
}

// narrow gives the permissions asked for, which always include reading metadata, or all if none are.
func (p Permissions) narrow(asked map[string]Access) (narrowed Permissions, within bool) {
	if len(asked) == 0 {
		return p, true
	}
	narrowed.Metadata = Read
	for name, access := range asked {
		if !p.allow(permission{name, access}) {
			return Permissions{}, false
		}
		*narrowed.field(name) = access
	}
	return narrowed, true
}

// field is nil for a permission that the App does not have.
func (p *Permissions) field(name string) *Access {
	return map[string]*Access{
		"checks": &p.Checks, "contents": &p.Contents, "merge_queues": &p.MergeQueues,
		"metadata": &p.Metadata, "pull_requests": &p.PullRequests, "security_events": &p.SecurityEvents,
	}[name]
}
