package main

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/wait"
)

const webhooksASecond = 200

func (b *bench) webhooks(ctx context.Context) {
	s := b.serve(ctx, fmt.Sprint("REFEREE_WORKERS=", runtime.NumCPU()))
	defer s.close()
	load := b.prepareLoad(ctx, s)
	seconds := b.scaled(60)
	idleBefore, totalBefore := processorTicks()
	waits, refused := load.sendAll(ctx, seconds*webhooksASecond)
	idle, total := processorTicks()
	busy := 100 - 100*(idle-idleBefore)/(total-totalBefore)
	if ctx.Err() != nil || busy < 90 {
		check(errors.Join(ctx.Err(), fmt.Errorf("the cores were only %.0f%% busy", busy)))
	}

	// A delivery was kept if the App, killed and started again, knows it.
	s.stop(syscall.SIGKILL)
	s.start(ctx)
	lost := 0
	for i := range waits {
		if !strings.Contains(load.send(ctx, i), "known already") {
			lost++
		}
	}
	slowest := percentile(waits, 0.99)
	b.report(
		measured(fmt.Sprintf("%d webhooks a second for %d s, cores %.0f%% busy", webhooksASecond, seconds, busy),
			"99%% within %s, half within %s", brief(slowest), brief(median(waits))).against("99% under 100 ms", slowest < 100*time.Millisecond),
		measured("Of those", "%d refused, %d lost", refused, lost).against("none", refused+lost == 0),
	)
	check(ctx.Err())
}

// webhookLoad sends events of open pull requests, each as a new delivery that has to be stored and looked into.
type webhookLoad struct {
	url    string
	client *http.Client
	events []webhook
}

// prepareLoad opens the pull requests, and then sets every worker to a build that never ends.
func (b *bench) prepareLoad(ctx context.Context, s *service) *webhookLoad {
	tree := b.sample()
	p := s.create(ctx, "server", tree)
	const pulls = 10
	for i := range pulls {
		pull := p.propose(ctx, fmt.Sprint("topic", i), files{"README.md": fmt.Sprint(i)})
		p.awaitPass(ctx, pull.HeadSHA(), 1)
	}
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	load := &webhookLoad{url: "http://" + s.address + "/webhook", client: client}
	for _, received := range s.takeWebhooks() {
		if received.header.Get("X-GitHub-Event") == "pull_request" {
			load.events = append(load.events, received.atFullSize(s.github.App().WebhookSecret))
		}
	}
	for i := range runtime.NumCPU() {
		const endless = `servers: [{name: notes, install: "", build: "while true; do true; done", start: sh recorded/replay.sh}]`
		spin := files{config.Path: endless, "README.md": fmt.Sprint(i)}
		p.propose(ctx, fmt.Sprint("spin", i), spin)
	}
	s.awaitLog(ctx, "build: while true", runtime.NumCPU())
	return load
}

// atFullSize adds links until the payload is as large as GitHub's own for a pull request.
func (w webhook) atFullSize(secret string) webhook {
	const usualBytes = 25_000
	body := []byte("{")
	for i := 0; len(body)+len(w.body) < usualBytes; i++ {
		body = fmt.Appendf(body, `"link%d_url":"https://example.com/repos/example/server/%d",`, i, i)
	}
	w.body = append(body, w.body[1:]...)
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write(w.body)
	w.header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	return w
}

// sendAll does not wait for answers, and counts each wait from when the delivery was due.
func (load *webhookLoad) sendAll(ctx context.Context, count int) (waits []time.Duration, refused int) {
	waits = make([]time.Duration, count)
	var failures atomic.Int64
	var sending sync.WaitGroup
	began := time.Now()
	for i := range count {
		due := began.Add(time.Duration(i) * time.Second / webhooksASecond)
		if wait.For(ctx, time.Until(due)) != nil {
			break
		}
		sending.Go(func() {
			if !strings.Contains(load.send(ctx, i), "Queued") {
				failures.Add(1)
			}
			waits[i] = time.Since(due)
		})
	}
	sending.Wait()
	return waits, int(failures.Load())
}

// send gives the App's answer, if that was 202.
func (load *webhookLoad) send(ctx context.Context, serial int) string {
	event := load.events[serial%len(load.events)]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, load.url, bytes.NewReader(event.body))
	if err != nil {
		return ""
	}
	request.Header = event.header.Clone()
	request.Header.Set("X-GitHub-Delivery", fmt.Sprintf("00000000-0000-0000-0000-%012d", serial))
	response, err := load.client.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusAccepted {
		return ""
	}
	return string(answer)
}

func processorTicks() (idle, total float64) {
	stat, _ := os.ReadFile("/proc/stat")
	line, _, _ := strings.Cut(string(stat), "\n")
	const idleColumn, waitingColumn = 4, 5
	for column, field := range strings.Fields(line) {
		ticks, _ := strconv.ParseFloat(field, 64)
		if total += ticks; column == idleColumn || column == waitingColumn {
			idle += ticks
		}
	}
	return idle, total
}
