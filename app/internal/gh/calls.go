package gh

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Call is one request to the API.
type Call struct {
	// InstallationID is 0 for a request in the App's own name.
	InstallationID int64
	// Status is 0 if no answer came.
	Status int
	Quota  Quota
}

// Quota is what an answer said of a rate limit. Its Limit is 0 where it said nothing.
type Quota struct {
	Resource         string
	Limit, Remaining int
	Reset            time.Time
}

// callOf describes a request and its answer, which is nil if none came.
func callOf(installationID int64, request *http.Request, response *http.Response) Call {
	call := Call{InstallationID: installationID}
	if response != nil {
		call.Status = response.StatusCode
		if !isMint(request) {
			call.Quota = statedQuota(response.Header)
		}
	}
	return call
}

func statedQuota(header http.Header) Quota {
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	reset, _ := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	if err != nil {
		return Quota{}
	}
	resource := strings.ToValidUTF8(cmp.Or(header.Get("X-RateLimit-Resource"), "core"), "")
	return Quota{Resource: resource, Limit: limit, Remaining: remaining, Reset: time.Unix(reset, 0)}
}
