package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"
)

// commonLabel is on everything that any workspace makes.
const commonLabel = "mcp-referee.workspace"

// Owner names the workspace to which containers, volumes and images belong.
type Owner string

// NewOwner returns a name that nobody can guess.
func NewOwner() Owner { return Owner(strings.ToLower(rand.Text())) }

// label has the name in its key: a Dockerfile can change the value of a label,
// but cannot take one away.
func (o Owner) label() string { return commonLabel + "." + string(o) }

func (o Owner) labels() map[string]string { return map[string]string{commonLabel: "1", o.label(): "1"} }

func (o Owner) filter() client.Filters { return client.Filters{}.Add("label", o.label()) }

// Instruction is the line of a Dockerfile that gives o all that follows it.
func (o Owner) Instruction() string { return fmt.Sprintf("LABEL %s=1 %s=1", commonLabel, o.label()) }

// RemoveAll removes the owner's containers, volumes and images.
func (e *Engine) RemoveAll(owner Owner) error {
	ctx, cancel := detached(context.Background())
	defer cancel()
	// The engine may still be winding up a build, so failures get more tries.
	const tries, pause = 50, 200 * time.Millisecond
	for failures := 0; ; {
		found, err := e.removeSome(ctx, owner)
		if err == nil && !found {
			return nil
		}
		if err != nil {
			if failures++; failures == tries || !found {
				return fmt.Errorf("remove a workspace from the Docker engine: %w", err)
			}
			time.Sleep(pause)
		}
	}
}

func (e *Engine) removeSome(ctx context.Context, owner Owner) (found bool, failure error) {
	containers, containersErr := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: owner.filter()})
	volumes, volumesErr := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: owner.filter()})
	images, imagesErr := e.api.ImageList(ctx, client.ImageListOptions{All: true, Filters: owner.filter()})
	if err := cmp.Or(containersErr, volumesErr, imagesErr); err != nil {
		return false, err
	}
	for _, c := range containers.Items {
		failure = errors.Join(failure, e.Remove(c.ID))
	}
	for _, v := range volumes.Items {
		_, err := e.api.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
		failure = errors.Join(failure, ignoreMissing(err))
	}
	// Children go first, one by one. Pruning could take an untagged base image too.
	for left := slices.Clone(images.Items); len(left) > 0 && failure == nil; {
		leaf := max(0, slices.IndexFunc(left, func(parent image.Summary) bool {
			return !slices.ContainsFunc(left, func(child image.Summary) bool { return child.ParentID == parent.ID })
		}))
		_, err := e.api.ImageRemove(ctx, left[leaf].ID, client.ImageRemoveOptions{Force: true})
		left, failure = slices.Delete(left, leaf, leaf+1), ignoreMissing(err)
	}
	return len(containers.Items)+len(volumes.Items)+len(images.Items) > 0, failure
}

// Usage returns the bytes that the owner's containers and images have added to
// their base images.
func (e *Engine) Usage(ctx context.Context, owner Owner) (int64, error) {
	// Images come first, or a step that ends in between would count twice.
	images, err := e.api.ImageList(ctx, client.ImageListOptions{All: true, Filters: owner.filter()})
	if err != nil {
		return 0, err
	}
	running, err := e.api.ContainerList(ctx, client.ContainerListOptions{Size: true, Filters: owner.filter()})
	if err != nil {
		return 0, err
	}
	var total int64
	for _, c := range running.Items {
		total += c.SizeRw
	}
	for _, child := range images.Items {
		if i := slices.IndexFunc(images.Items, func(parent image.Summary) bool { return parent.ID == child.ParentID }); i >= 0 {
			total += child.Size - images.Items[i].Size
		}
	}
	return total, nil
}
