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

// findClientImages picks whom a Dockerfile's workspace asks: the operator's default
// images, since its own could name any host. It gives the host's fault, if one
// left a registry unknown.
func (s *dockerWorkspace) findClientImages(ctx context.Context, log io.Writer) (fault error) {
	languages := map[string]string{"npm": "node", "go": "go"}
	for _, kind := range s.registries.clients().Unknown() {
		image, err := s.runtimeImage(ctx, runtimeName{language: languages[kind]}, log)
		if err != nil {
			// The build may not use this client at all.
			fmt.Fprintf(log, "sandbox: the registry of %s is unknown: %v\n", kind, err)
			if IsHostFault(err) {
				fault = err
			}
			continue
		}
		s.clientImages[kind] = image
	}
	return fault
}

// access returns the host's access to registries, with each one that the host
// does not know taken from the client in an image.
func (s *dockerWorkspace) access(ctx context.Context) (*registryAccess, error) {
	clients := s.registries.clients()
	for _, kind := range clients.Unknown() {
		image, ok := s.clientImages[kind]
		if !ok {
			continue
		}
		told, err := s.askImage(ctx, image, kind)
		if err != nil {
			return nil, fmt.Errorf("ask %[1]s in its image for its registry: %[2]w; to do without, add %[1]s=URL to REFEREE_MIRRORS", kind, err)
		}
		clients = clients.Or(told)
	}
	access := *s.registries
	access.clients = func() egress.Clients { return clients }
	return &access, nil
}

// askImage asks away from the workspace's files, whose settings must not widen the allow-list.
func (s *dockerWorkspace) askImage(ctx context.Context, image engine.Image, kind string) (clients egress.Clients, err error) {
	key := imageClient{kind, image.ID}
	if known, ok := s.imageClients.Load(key); ok {
		return known.(egress.Clients), nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	clients = egress.AskedClients(kind, func(program string, args ...string) string {
		var answer headBuffer
		question := Command{Args: append([]string{"sh", "-c", `"$0" "$@"`, program}, args...), Stdout: &answer}
		err = runAlone(ctx, s.docker, filepath.Dir(s.lease.dir), Spec{imageID: image.ID}, question)
		if _, failed := errors.AsType[*ExitError](err); failed {
			err = nil // the image has no such client, or none that works
			return ""
		}
		return answer.String()
	})
	if err == nil {
		s.imageClients.Store(key, clients)
	}
	return clients, err
}
