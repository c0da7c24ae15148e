package app

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"
	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
)

// maxPayloadBytes is a little over the most that GitHub sends.
const maxPayloadBytes = 26 << 20

func (a *App) webhook(c echo.Context) error {
	request := c.Request()
	// go-github would also take SHA-1, whatever the header's name.
	signature := request.Header.Get(github.SHA256SignatureHeader)
	if !strings.HasPrefix(signature, "sha256=") {
		return c.String(http.StatusUnauthorized, "There is no X-Hub-Signature-256. Give the App's webhook a secret.\n")
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), request.Body, maxPayloadBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return c.String(http.StatusRequestEntityTooLarge, "The payload is larger than any that GitHub sends.\n")
	} else if err != nil {
		return c.String(http.StatusBadRequest, "The payload did not arrive whole.\n")
	}
	if github.ValidateSignature(signature, body, []byte(a.config.WebhookSecret)) != nil {
		a.config.Logger.Warn("a delivery has the wrong signature; check the webhook secret")
		return c.String(http.StatusUnauthorized, "The signature does not match. The App and its webhook must have the same secret.\n")
	}

	delivery := store.Delivery{GUID: github.DeliveryID(request), Event: github.WebHookType(request), Payload: payloadOf(request, body)}
	if delivery.GUID == "" || delivery.Event == "" {
		return c.String(http.StatusBadRequest, "X-GitHub-Delivery and X-GitHub-Event are required.\n")
	}
	// A delivery is kept even if GitHub hangs up, since it will not send it again.
	answer, err := a.accept(context.WithoutCancel(request.Context()), delivery)
	switch {
	case errors.Is(err, errMalformed):
		return c.String(http.StatusBadRequest, err.Error()+"\n")
	case err != nil:
		a.config.Logger.Error("a delivery could not be stored", "delivery", delivery.GUID, "error", err)
		return c.String(http.StatusServiceUnavailable, "The delivery could not be stored. Redeliver it.\n")
	}
	return c.String(http.StatusAccepted, answer+"\n")
}

// payloadOf undoes the form encoding that a webhook can be set to use.
func payloadOf(request *http.Request, body []byte) []byte {
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	if mediaType == "application/x-www-form-urlencoded" {
		if form, err := url.ParseQuery(string(body)); err == nil && form.Has("payload") {
			return []byte(form.Get("payload"))
		}
	}
	return body
}

func (a *App) accept(ctx context.Context, delivery store.Delivery) (answer string, err error) {
	wanted, err := parseEvent(delivery, a.config.AppID)
	if err != nil || wanted == nil {
		return "Nothing to do for this event.", err
	}
	if wanted.pull.Number == 0 {
		var found bool
		if wanted.pull, found, err = a.store.PullOf(ctx, wanted.repo.ID, wanted.pull.HeadSHA, wanted.rerunOf); !found {
			return "This commit has never been audited for a pull request.", err
		}
	}
	run, err := a.store.Accept(ctx, a.queue, delivery, wanted.repo, wanted.pull)
	if err != nil || run == "" {
		return "This delivery is known already.", err
	}
	a.config.Logger.Info("queued", "run", run, "delivery", delivery.GUID, "event", delivery.Event)
	return "Queued.", nil
}
