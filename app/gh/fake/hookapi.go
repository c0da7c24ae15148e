package fake

import (
	"cmp"
	"fmt"
	"time"
)

// redeliveryWindow is github.com's, the shorter one.
const redeliveryWindow = 3 * 24 * time.Hour

func getHookConfig(c *call) (any, error) {
	url := cmp.Or(c.github.registration.Load().hookURL, orZero(c.github.webhookURL.Load()))
	return object{"url": url, "content_type": "json", "secret": "********", "insecure_ssl": "0"}, nil
}

func (d Outgoing) json() object {
	status := fmt.Sprintf("Invalid HTTP Response: %d", d.Status)
	switch d.Status / 100 {
	case 0:
		status = "failed to connect to host"
	case 2:
		status = "OK"
	}
	return object{
		"id": d.id, "guid": d.GUID, "delivered_at": d.at, "redelivery": d.redelivery,
		"status": status, "status_code": d.Status, "event": d.Event, "action": orNull(d.Action),
		"installation_id": orNull(d.installationID), "repository_id": orNull(d.repoID),
	}
}

func (d Outgoing) isRecent() bool { return time.Since(d.at) < redeliveryWindow }

func listDeliveries(c *call) (any, error) {
	page, err := afterCursor(c, "cursor", newestFirst(filter(c.github.deliveries, Outgoing.isRecent)), func(d Outgoing) int64 { return d.id })
	return convert(page, Outgoing.json), err
}

// redeliver answers before the attempt is made.
func redeliver(c *call) (any, error) {
	g, id := c.github, c.pathID()
	d := last(filter(g.deliveries, func(d Outgoing) bool { return d.id == id }))
	if !d.isRecent() {
		return nil, errNotFound
	}
	g.background.Go(func() { _, _ = g.Redeliver(g.running, d.Delivery) }) // It fails only without a webhook URL, and then nothing is sent.
	return object{}, nil
}
