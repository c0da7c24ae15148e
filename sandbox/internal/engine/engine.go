// Package engine talks to a Docker engine that may be on another machine: all
// that passes between the two goes through the engine's API.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

const (
	answerTimeout = 20 * time.Second
	// detachedTimeout bounds the calls that are not abandoned with their context,
	// because what they make has to be known, or what they remove has to go.
	detachedTimeout = 5 * time.Minute
)

// Engine is a Docker engine that has answered. It needs no closing.
type Engine struct {
	api  *client.Client
	Host string
	Info system.Info
	// Platform is the engine's GOOS/GOARCH.
	Platform string
}

// Connect reaches the engine at host: by default DOCKER_HOST, or the usual socket.
func Connect(ctx context.Context, host string) (*Engine, error) {
	host = cmp.Or(host, os.Getenv(client.EnvOverrideHost), client.DefaultDockerHost)
	api, err := client.New(client.WithTLSClientConfigFromEnv(), client.WithHost(host))
	if err != nil {
		return nil, fmt.Errorf("cannot use the Docker engine at %s: %w", host, err)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var info client.SystemInfoResult
	version, err := api.ServerVersion(ctx, client.ServerVersionOptions{})
	if err == nil {
		info, err = api.Info(ctx, client.InfoOptions{})
	}
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("no Docker engine answers at %s (%w)", host, err)
	}
	return &Engine{api: api, Host: host, Info: info.Info, Platform: version.Os + "/" + version.Arch}, nil
}

func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
}

// CreateVolume makes an empty volume.
func (e *Engine) CreateVolume(ctx context.Context, name string, owner Owner) error {
	ctx, cancel := detached(ctx)
	defer cancel()
	_, err := e.api.VolumeCreate(ctx, client.VolumeCreateOptions{Name: name, Labels: owner.labels()})
	return err
}

// upload has send read what write produces. Of their errors, write's is the cause.
func upload(write func(io.Writer) error, send func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error)
	go func() {
		err := write(w)
		w.CloseWithError(err)
		written <- err
	}()
	err := send(r)
	r.Close()
	if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

func ignoreMissing(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
