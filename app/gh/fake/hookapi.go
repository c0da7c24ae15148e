package fake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// redeliveryWindow is github.com's, the shorter one.
const redeliveryWindow = 3 * 24 * time.Hour

type hookConfigJSON struct {
	URL         string `json:"url"`
	ContentType string `json:"content_type"`
	Secret      string `json:"secret"`
	InsecureSSL string `json:"insecure_ssl"`
}

func (g *GitHub) hookConfig() hookConfigJSON {
	g.mu.Lock()
	defer g.mu.Unlock()
	return hookConfigJSON{cmp.Or(g.registration.Load().hookURL, g.webhookURL), "json", "********", "0"}
}

func getHookConfig(c *call) (reply, error) { return reply{http.StatusOK, c.github.hookConfig()}, nil }

type deliveryJSON struct {
	ID             int64      `json:"id"`
	GUID           string     `json:"guid"`
	DeliveredAt    time.Time  `json:"delivered_at"`
	Redelivery     bool       `json:"redelivery"`
	Duration       float64    `json:"duration"`
	Status         string     `json:"status"`
	StatusCode     int        `json:"status_code"`
	Event          string     `json:"event"`
	Action         *string    `json:"action"`
	InstallationID *int64     `json:"installation_id"`
	RepositoryID   *int64     `json:"repository_id"`
	ThrottledAt    *time.Time `json:"throttled_at"`
}

type fullDeliveryJSON struct {
	deliveryJSON
	URL      string       `json:"url"`
	Request  exchangeJSON `json:"request"`
	Response exchangeJSON `json:"response"`
}

type exchangeJSON struct {
	Headers map[string]string `json:"headers"`
	Payload json.RawMessage   `json:"payload"`
}

func (d sentDelivery) json() deliveryJSON {
	status := fmt.Sprintf("Invalid HTTP Response: %d", d.Status)
	switch d.Status / 100 {
	case 0:
		status = "failed to connect to host"
	case 2:
		status = "OK"
	}
	return deliveryJSON{
		ID: d.id, GUID: d.GUID, DeliveredAt: d.at.UTC().Truncate(time.Second), Redelivery: d.redelivery, Duration: d.took.Seconds(),
		Status: status, StatusCode: d.Status, Event: d.Event, Action: orNull(d.Action),
		InstallationID: orNull(d.installationID), RepositoryID: orNull(d.repoID),
	}
}

// recentDeliveries are oldest first, and must not be changed.
func (g *GitHub) recentDeliveries() []sentDelivery {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := slices.IndexFunc(g.deliveries, func(d sentDelivery) bool { return time.Since(d.at) < redeliveryWindow })
	if first < 0 {
		return nil
	}
	return g.deliveries[first:]
}

// listDeliveries has a trap of GitHub's: an attempt that got no answer is not a "failure".
func listDeliveries(c *call) (reply, error) {
	status, err := c.choice("status", "success", "failure")
	if err != nil {
		return reply{}, err
	}
	deliveries := c.github.recentDeliveries()
	if status != "" {
		deliveries = filter(deliveries, func(d sentDelivery) bool {
			return d.Status != 0 && (d.Status >= http.StatusBadRequest) == (status == "failure")
		})
	}
	page, err := afterCursor(c, "cursor", newestFirst(deliveries), func(d sentDelivery) int64 { return d.id })
	return reply{http.StatusOK, convert(page, sentDelivery.json)}, err
}

func inDelivery(next func(*call, sentDelivery) (reply, error)) handler {
	return func(c *call) (reply, error) {
		id := c.pathNumber("id")
		for _, d := range c.github.recentDeliveries() {
			if d.id == id {
				return next(c, d)
			}
		}
		return reply{}, errNotFound
	}
}

func getDelivery(c *call, d sentDelivery) (reply, error) {
	return reply{http.StatusOK, fullDeliveryJSON{
		deliveryJSON: d.json(), URL: d.url, Request: exchangeJSON{c.github.webhookHeaders(d), d.body},
	}}, nil
}

// redeliver answers before the attempt is made.
func redeliver(c *call, d sentDelivery) (reply, error) {
	g := c.github
	g.inBackground(func(ctx context.Context) {
		_, _ = g.Redeliver(ctx, d.Delivery) // fails only without a webhook URL, and then nothing is sent
	})
	return reply{http.StatusAccepted, struct{}{}}, nil
}
