package fake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"
)

// webhookClient uses no proxy and follows no redirect. With a new connection
// each time, net/http cannot repeat a delivery by itself.
var webhookClient = &http.Client{
	Timeout:       10 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Delivery is one attempt to send a webhook.
type Delivery struct {
	// GUID is the same for a redelivery.
	GUID   string
	Event  string
	Action string
	// Status is the App's answer. It is 0 if none came within 10 seconds, and then Error says why.
	Status int
	Error  string
}

// Outgoing is a delivery with its payload.
type Outgoing struct {
	Delivery
	// Dropped fails the attempt before it reaches the App.
	Dropped bool

	body []byte
	// Both are 0 for an event that has none.
	installationID, repoID int64
	redelivery             bool

	// Set by each attempt.
	id int64
	at time.Time
}

// newEvent is a webhook that is yet to be sent.
func newEvent(name string, payload object, installationID, repoID int64) Outgoing {
	action, _ := payload["action"].(string)
	body, _ := json.Marshal(payload) // It holds only plain data.
	return Outgoing{Delivery: Delivery{GUID: newGUID(), Event: name, Action: action}, body: body, installationID: installationID, repoID: repoID}
}

// emit queues an event, which goes out once the repository is unlocked. It adds what every payload about
// a repository has. The App hears nothing of a repository where it is not installed, or suspended.
func (r *Repo) emit(name, sender string, details object) {
	in := r.Installation()
	if in == nil || in.isSuspended() {
		return
	}
	payload := object{"repository": r.json(), "sender": userOf(sender), "installation": object{"id": in.ID}}
	maps.Copy(payload, details)
	r.outbox = append(r.outbox, newEvent(name, payload, in.ID, r.ID))
}

// SetWebhookURL says where events go from now on. While it is empty, they are dropped unrecorded.
func (g *GitHub) SetWebhookURL(url string) { g.webhookURL.Store(&url) }

// Deliveries lists the finished attempts, oldest first. A failed one is never retried.
func (g *GitHub) Deliveries() []Delivery {
	g.mu.Lock()
	defer g.mu.Unlock()
	return convert(g.deliveries, func(d Outgoing) Delivery { return d.Delivery })
}

// Redeliver sends the same bytes under the same GUID to the current URL, and returns the new attempt.
func (g *GitHub) Redeliver(ctx context.Context, delivery Delivery) (Delivery, error) {
	g.mu.Lock()
	again := last(filter(g.deliveries, func(d Outgoing) bool { return d.GUID == delivery.GUID }))
	g.mu.Unlock()
	switch {
	case again.GUID == "":
		return Delivery{}, fmt.Errorf("redeliver: no delivery has the GUID %q", delivery.GUID)
	case orZero(g.webhookURL.Load()) == "":
		return Delivery{}, errors.New("redeliver: no webhook URL is set")
	}
	again.redelivery, again.Dropped = true, false
	return g.Send(ctx, again), nil
}

// deliverLater lets a request cause deliveries that outlive it. Close ends them.
func (g *GitHub) deliverLater(events ...Outgoing) {
	if len(events) > 0 {
		g.background.Go(func() { g.deliver(g.running, events...) })
	}
}

func (g *GitHub) deliver(ctx context.Context, events ...Outgoing) {
	for _, e := range events {
		if orZero(g.webhookURL.Load()) == "" || !g.isSubscribed(e) {
			continue
		}
		due := []Outgoing{e}
		if faults := g.options.Faults; faults != nil {
			due = faults.Delivery(e)
		}
		for _, d := range due {
			g.Send(ctx, d)
		}
	}
}

// Send attempts a delivery, such as one that [Faults] held back, and records the outcome.
func (g *GitHub) Send(ctx context.Context, d Outgoing) Delivery {
	status, err := g.post(ctx, d)
	d.Status, d.Error = status, ""
	if err != nil {
		d.Error = err.Error()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	d.id, d.at = g.newID(), now()
	g.deliveries = append(g.deliveries, d)
	return d.Delivery
}

func (g *GitHub) post(ctx context.Context, d Outgoing) (status int, err error) {
	if d.Dropped {
		return 0, errors.New("dropped on the way")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, orZero(g.webhookURL.Load()), bytes.NewReader(d.body))
	if err != nil {
		return 0, err
	}
	signature := hmac.New(sha256.New, []byte(g.webhookSecret))
	signature.Write(d.body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/local")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.GUID)
	req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	resp, err := webhookClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return resp.StatusCode, nil
}

func newGUID() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
