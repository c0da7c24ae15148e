package fake

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const restDocs = "https://docs.github.com/rest"

// apiError is an answer other than success. GitHub lists the details as
// objects on some routes and as bare strings on others.
type apiError struct {
	status   int
	message  string
	fields   []fieldError
	reasons  []string
	injected bool
}

type fieldError struct {
	Resource string `json:"resource"`
	Code     string `json:"code"`
	Field    string `json:"field"`
	Message  string `json:"message,omitempty"`
}

func (e *apiError) Error() string {
	parts := append([]string{e.message}, e.reasons...)
	for _, field := range e.fields {
		parts = append(parts, field.Message)
	}
	return strings.Join(parts, ": ")
}

func (e *apiError) json() object {
	body := object{"message": e.message, "documentation_url": restDocs, "status": strconv.Itoa(e.status)}
	switch {
	case e.fields != nil:
		body["errors"] = convert(e.fields, fieldError.public)
	case e.reasons != nil:
		body["errors"] = e.reasons
	case strings.Contains(e.message, "secondary rate limit"):
		// Clients recognise a secondary limit by this anchor.
		body["documentation_url"] = restDocs + "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"
	}
	return body
}

// public drops the explanation where GitHub gives none. It stays in [Request.Message].
func (f fieldError) public() fieldError {
	if f.Code == "invalid" {
		f.Message = ""
	}
	return f
}

// asAPIError turns a fault of the fake itself into a 500.
func asAPIError(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	return &apiError{status: http.StatusInternalServerError, message: err.Error()}
}

var (
	errNotFound      = refuse(http.StatusNotFound, "Not Found")
	errNotAccessible = refuse(http.StatusForbidden, "Resource not accessible by integration")
)

func refuse(status int, message string) error { return &apiError{status: status, message: message} }

func unauthorized(message string) error { return refuse(http.StatusUnauthorized, message) }

// invalidRequest is how GitHub reports a body that does not fit the route's schema.
func invalidRequest(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, "Invalid request.\n\n"+fmt.Sprintf(format, args...))
}

func notSupplied(field string) error { return invalidRequest("%q wasn't supplied.", field) }

func notAMember(value string, members ...string) error {
	return invalidRequest("%q is not a member of %q.", value, members)
}

func tooManyItems(limit, count int) error {
	return invalidRequest("No more than %d items are allowed; %d were supplied.", limit, count)
}

func validationFailed(field fieldError) error {
	return &apiError{status: http.StatusUnprocessableEntity, message: "Validation Failed", fields: []fieldError{field}}
}

func unprocessable(reason string) error {
	return &apiError{status: http.StatusUnprocessableEntity, message: "Unprocessable Entity", reasons: []string{reason}}
}

func noCommit(ref string) error {
	return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+ref)
}
