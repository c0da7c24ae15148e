package fake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strconv"
	"strings"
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

	body                   []byte
	installationID, repoID int64
	redelivery             bool

	// Set by each attempt.
	id int64
	at time.Time
}

func (d Outgoing) summary() Delivery { return d.Delivery }

// SetWebhookURL says where events go from now on. While it is empty, they are dropped unrecorded.
func (g *GitHub) SetWebhookURL(url string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.webhookURL = url
}

// Deliveries lists the finished attempts, oldest first. A failed one is never retried.
func (g *GitHub) Deliveries() []Delivery {
	g.mu.Lock()
	defer g.mu.Unlock()
	return convert(g.deliveries, Outgoing.summary)
}

// Redeliver sends the same bytes under the same GUID to the current URL, and returns the new attempt.
func (g *GitHub) Redeliver(ctx context.Context, delivery Delivery) (Delivery, error) {
	g.mu.Lock()
	url, sent := g.webhookURL, g.deliveries
	g.mu.Unlock()
	i := slices.IndexFunc(sent, func(d Outgoing) bool { return d.GUID == delivery.GUID })
	switch {
	case i < 0:
		return Delivery{}, fmt.Errorf("redeliver: no delivery has the GUID %q", delivery.GUID)
	case url == "":
		return Delivery{}, errors.New("redeliver: no webhook URL is set")
	}
	again := sent[i]
	again.redelivery, again.Dropped = true, false
	return g.attempt(ctx, url, again), nil
}

// WaitDeliveries blocks until no delivery is under way in the background. Those
// are the ones that a request causes: redeliveries, the ping, and echoes.
func (g *GitHub) WaitDeliveries() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.sending > 0 {
		g.sent.Wait()
	}
}

// inBackground lets a request cause deliveries that outlive it. Close ends them.
func (g *GitHub) inBackground(deliver func(context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sending++
	go func() {
		deliver(g.running)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.sending--
		g.sent.Broadcast()
	}()
}

func (g *GitHub) deliverLater(events ...event) {
	if len(events) > 0 {
		g.inBackground(func(ctx context.Context) { _ = g.deliver(ctx, events...) }) // their payloads always encode
	}
}

func (g *GitHub) deliver(ctx context.Context, events ...event) error {
	for _, e := range events {
		body, err := json.Marshal(e.payload)
		if err != nil {
			return fmt.Errorf("encode the %s event: %w", e.name, err)
		}
		url, due := g.dispatch(e, body)
		for _, d := range due {
			g.attempt(ctx, url, d)
		}
	}
	return nil
}

// dispatch returns the deliveries that an event sets off: its own, unless they are disturbed.
func (g *GitHub) dispatch(e event, body []byte) (url string, due []Outgoing) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.webhookURL == "" || !g.isSubscribed(e) {
		return "", nil
	}
	d := Outgoing{Delivery: Delivery{GUID: newGUID(), Event: e.name, Action: e.action}, body: body, installationID: e.installationID, repoID: e.repoID}
	if faults := g.options.Faults; faults != nil {
		return g.webhookURL, faults.Delivery(d)
	}
	return g.webhookURL, []Outgoing{d}
}

// Send attempts a delivery that [Faults] held back.
func (g *GitHub) Send(ctx context.Context, d Outgoing) {
	g.mu.Lock()
	url := g.webhookURL
	g.mu.Unlock()
	g.attempt(ctx, url, d)
}

func (g *GitHub) attempt(ctx context.Context, url string, d Outgoing) Delivery {
	status, err := g.post(ctx, url, d)
	d.Status, d.Error = status, ""
	if err != nil {
		d.Error = err.Error()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	d.id, d.at = g.newID(), time.Now()
	g.deliveries = append(g.deliveries, d)
	return d.Delivery
}

func (g *GitHub) post(ctx context.Context, url string, d Outgoing) (status int, err error) {
	if d.Dropped {
		return 0, errors.New("dropped on the way")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.body))
	if err != nil {
		return 0, err
	}
	for name, value := range g.webhookHeaders(d) {
		req.Header.Set(name, value)
	}
	resp, err := webhookClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return resp.StatusCode, nil
}

func (g *GitHub) webhookHeaders(d Outgoing) map[string]string {
	return map[string]string{
		"Content-Type":                           "application/json",
		"User-Agent":                             "GitHub-Hookshot/local",
		"X-GitHub-Event":                         d.Event,
		"X-GitHub-Delivery":                      d.GUID,
		"X-GitHub-Hook-Installation-Target-Type": "integration",
		"X-GitHub-Hook-Installation-Target-ID":   strconv.Itoa(appID),
		"X-GitHub-Enterprise-Host":               strings.TrimPrefix(g.url, "http://"),
		"X-GitHub-Enterprise-Version":            enterpriseVersion,
		"X-Hub-Signature-256":                    "sha256=" + g.sign(sha256.New, d.body),
		"X-Hub-Signature":                        "sha1=" + g.sign(sha1.New, d.body),
	}
}

func (g *GitHub) sign(algorithm func() hash.Hash, body []byte) string {
	mac := hmac.New(algorithm, []byte(g.webhookSecret))
	mac.Write(body)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func newGUID() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
