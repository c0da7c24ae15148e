package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/engine"
)

// imageClient is npm or go in one image.
type imageClient struct{ kind, imageID string }

// access returns the host's access to registries, with each one that the host
// does not know taken from the client in an image.
func (s *dockerSite) access(ctx context.Context, log io.Writer) (*registryAccess, error) {
	clients := s.registries.clients()
	for _, kind := range clients.Unknown() {
		image, err := s.runtimeImage(ctx, s.clientImages[kind], log)
		if errors.Is(err, engine.ErrNoImage) {
			// Only a Dockerfile gets here, which may not use this client at all.
			fmt.Fprintf(log, "sandbox: the registry of %s is unknown: %v\n", kind, err)
			continue
		}
		var told egress.Clients
		if err == nil {
			told, err = s.askImage(ctx, image, kind)
		}
		if err != nil {
			return nil, fmt.Errorf("ask %[1]s in its image for its registry, which %[1]s=URL in REFEREE_MIRRORS would name: %w", kind, err)
		}
		clients = clients.Or(told)
	}
	access := *s.registries
	access.clients = func() egress.Clients { return clients }
	return &access, nil
}

// askImage asks away from the site's files, whose settings must not widen the allow-list.
func (s *dockerSite) askImage(ctx context.Context, image engine.Image, kind string) (clients egress.Clients, err error) {
	key := imageClient{kind, image.ID}
	if known, ok := s.imageClients.Load(key); ok {
		return known.(egress.Clients), nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	clients = egress.AskedClients(kind, func(program string, args ...string) string {
		const ifInstalled = `command -v "$0" >/dev/null || exit 0; exec "$0" "$@"`
		var answer, complaints headBuffer
		cmd := Command{Args: append([]string{"sh", "-c", ifInstalled, program}, args...), Stdout: &answer, Stderr: &complaints}
		if failure := s.runAlone(ctx, filepath.Dir(s.dir), image, cmd); failure != nil {
			// Not wrapped: an ExitError would pass for the repository's fault.
			err = errors.New(failure.Error() + " " + complaints.String())
		}
		return answer.String()
	})
	if err == nil {
		s.imageClients.Store(key, clients)
	}
	return clients, err
}
