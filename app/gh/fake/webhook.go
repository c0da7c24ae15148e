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

type sentDelivery struct {
	Delivery
	body []byte
}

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
	return convert(g.deliveries, func(d sentDelivery) Delivery { return d.Delivery })
}

// Redeliver sends the same bytes under the same GUID to the current URL, and returns the new attempt.
func (g *GitHub) Redeliver(ctx context.Context, delivery Delivery) (Delivery, error) {
	g.mu.Lock()
	url, sent := g.webhookURL, g.deliveries
	g.mu.Unlock()
	i := slices.IndexFunc(sent, func(d sentDelivery) bool { return d.GUID == delivery.GUID })
	switch {
	case i < 0:
		return Delivery{}, fmt.Errorf("redeliver: no delivery has the GUID %q", delivery.GUID)
	case url == "":
		return Delivery{}, errors.New("redeliver: no webhook URL is set")
	}
	return g.attempt(ctx, url, sent[i]), nil
}

func (g *GitHub) announce(ctx context.Context, e event) error {
	g.mu.Lock()
	url := g.webhookURL
	g.mu.Unlock()
	if url == "" {
		return nil
	}
	body, err := json.Marshal(e.payload)
	if err != nil {
		return fmt.Errorf("encode the %s event: %w", e.name, err)
	}
	g.attempt(ctx, url, sentDelivery{Delivery{GUID: newGUID(), Event: e.name, Action: e.action}, body})
	return nil
}

func (g *GitHub) attempt(ctx context.Context, url string, d sentDelivery) Delivery {
	status, err := g.post(ctx, url, d)
	d.Status, d.Error = status, ""
	if err != nil {
		d.Error = err.Error()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.deliveries = append(g.deliveries, d)
	return d.Delivery
}

func (g *GitHub) post(ctx context.Context, url string, d sentDelivery) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/local")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.GUID)
	req.Header.Set("X-GitHub-Hook-Installation-Target-Type", "integration")
	req.Header.Set("X-GitHub-Hook-Installation-Target-ID", strconv.Itoa(appID))
	req.Header.Set("X-GitHub-Enterprise-Host", strings.TrimPrefix(g.url, "http://"))
	req.Header.Set("X-Hub-Signature-256", "sha256="+g.sign(sha256.New, d.body))
	req.Header.Set("X-Hub-Signature", "sha1="+g.sign(sha1.New, d.body))
	resp, err := webhookClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return resp.StatusCode, nil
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
