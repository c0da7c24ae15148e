package fake

// event is a webhook that is yet to be sent.
type event struct {
	name, action string
	payload      any
	// Both are 0 for an event that has none.
	installationID, repoID int64
}

// emit queues an event, which goes out once the repository is unlocked.
// The App hears nothing of a repository where it is not installed, or suspended.
func (r *Repo) emit(name, action string, payload any) {
	if in := r.Installation(); in != nil && !in.isSuspended() {
		r.outbox = append(r.outbox, event{name, action, payload, in.ID, r.ID})
	}
}

// envelope is what every payload about a repository has.
type envelope struct {
	Action       string    `json:"action,omitempty"`
	Repository   repoJSON  `json:"repository"`
	Organization *userJSON `json:"organization,omitempty"`
	Sender       userJSON  `json:"sender"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
}

func (r *Repo) envelope(action, sender string) envelope {
	e := envelope{Action: action, Repository: r.json(), Sender: r.github.userJSON(sender)}
	if owner := e.Repository.Owner; owner.Type == typeOrganization {
		e.Organization = &owner
	}
	if in := r.Installation(); in != nil {
		e.Installation.ID = in.ID
	}
	return e
}

type pullPayload struct {
	envelope
	pullDetails
	Number      int      `json:"number"`
	PullRequest pullJSON `json:"pull_request"`
}

// pullDetails are the keys that only some actions have.
type pullDetails struct {
	Before  string      `json:"before,omitempty"`
	After   string      `json:"after,omitempty"`
	Changes pullChanges `json:"changes,omitzero"`
}

type pullChanges struct {
	Title formerValue `json:"title,omitzero"`
	Base  struct {
		Ref formerValue `json:"ref"`
		SHA formerValue `json:"sha"`
	} `json:"base,omitzero"`
}

type formerValue struct {
	From string `json:"from"`
}

func (p *Pull) emit(action, sender string) { p.emitWith(action, sender, pullDetails{}) }

func (p *Pull) emitWith(action, sender string, details pullDetails) {
	p.repo.emit("pull_request", action, pullPayload{p.repo.envelope(action, sender), details, p.Number, p.json(p.headSHA)})
}
