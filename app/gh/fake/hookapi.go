package fake

import (
	"cmp"
	"context"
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
	ID             int64     `json:"id"`
	GUID           string    `json:"guid"`
	DeliveredAt    time.Time `json:"delivered_at"`
	Redelivery     bool      `json:"redelivery"`
	Status         string    `json:"status"`
	StatusCode     int       `json:"status_code"`
	Event          string    `json:"event"`
	Action         *string   `json:"action"`
	InstallationID *int64    `json:"installation_id"`
	RepositoryID   *int64    `json:"repository_id"`
}

func (d Outgoing) json() deliveryJSON {
	status := fmt.Sprintf("Invalid HTTP Response: %d", d.Status)
	switch d.Status / 100 {
	case 0:
		status = "failed to connect to host"
	case 2:
		status = "OK"
	}
	return deliveryJSON{
		ID: d.id, GUID: d.GUID, DeliveredAt: d.at.UTC().Truncate(time.Second), Redelivery: d.redelivery,
		Status: status, StatusCode: d.Status, Event: d.Event, Action: orNull(d.Action),
		InstallationID: orNull(d.installationID), RepositoryID: orNull(d.repoID),
	}
}

// recentDeliveries are oldest first, and must not be changed.
func (g *GitHub) recentDeliveries() []Outgoing {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := slices.IndexFunc(g.deliveries, func(d Outgoing) bool { return time.Since(d.at) < redeliveryWindow })
	if first < 0 {
		return nil
	}
	return g.deliveries[first:]
}

func listDeliveries(c *call) (reply, error) {
	page, err := afterCursor(c, "cursor", newestFirst(c.github.recentDeliveries()), func(d Outgoing) int64 { return d.id })
	return reply{http.StatusOK, convert(page, Outgoing.json)}, err
}

// redeliver answers before the attempt is made.
func redeliver(c *call) (reply, error) {
	g, id := c.github, c.pathNumber("id")
	for _, d := range g.recentDeliveries() {
		if d.id == id {
			g.inBackground(func(ctx context.Context) {
				_, _ = g.Redeliver(ctx, d.Delivery) // fails only without a webhook URL, and then nothing is sent
			})
			return reply{http.StatusAccepted, struct{}{}}, nil
		}
	}
	return reply{}, errNotFound
}
