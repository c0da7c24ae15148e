package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/engine"
)

// publicImageRegistries have the usual base images: .NET's are only at Microsoft's.
var publicImageRegistries = []string{"docker.io", "mcr.microsoft.com", "ghcr.io", "gcr.io"}

func (d *docker) mayPullFrom(host string) bool {
	wanted, err := egress.ParseAddress(host)
	return err == nil && slices.ContainsFunc(slices.Concat(publicImageRegistries, d.imageRegistries), func(registry string) bool {
		listed, err := egress.ParseAddress(registry)
		return err == nil && listed == wanted
	})
}

// pull gives a *RegistryError if the image's registry is down.
func (d *docker) pull(ctx context.Context, name string, log io.Writer) (engine.Image, error) {
	image, err := d.engine.Pull(ctx, name, log)
	named, invalid := reference.ParseNormalizedNamed(name)
	if err == nil || invalid != nil || errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	answer := egress.AnswerTimeout
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		answer = pullAnswer(engine.DaemonMessage(err))
	}
	if answer == "" {
		return image, withEngineDiskFull(err)
	}
	fmt.Fprintln(log, err)
	return image, fmt.Errorf("pull %s: %w", name, &RegistryError{Host: strings.TrimSuffix(reference.Domain(named), ":443"), Answer: answer})
}

var pullStatus = regexp.MustCompile(`\b(?:status|status code|HTTP)\b.*? (429|5\d\d)\b`)

// pullAnswer reads the engine's account of a pull, as only the engine has that connection. Each
// phrase but one has a space, which no image's name can.
func pullAnswer(words string) string {
	switch status := pullStatus.FindStringSubmatch(words); {
	case status != nil:
		code, _ := strconv.Atoi(status[1])
		return egress.StatusAnswer(code)
	case containsAny(words, "toomanyrequests: "), words == "toomanyrequests":
		return egress.StatusAnswer(http.StatusTooManyRequests)
	case containsAny(words, ": lookup "):
		return egress.AnswerNoName
	case containsAny(words, "connection refused"):
		return egress.AnswerRefused
	case containsAny(words, "i/o timeout", "handshake timeout", "Timeout exceeded", "deadline exceeded"):
		return egress.AnswerTimeout
	case containsAny(words, "unexpected EOF", ": EOF", "connection reset"):
		return egress.AnswerBrokeOff
	case containsAny(words, "dial tcp"):
		return egress.AnswerUnreachable
	default:
		return ""
	}
}
