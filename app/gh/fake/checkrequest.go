package fake

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"time"
)

// Lengths are in bytes. GitHub documents characters, but is known to count the summary's bytes.
const (
	maxOutputBytes           = 65535
	maxAnnotationBytes       = 64000
	maxTitleBytes            = 255
	maxAnnotationsPerRequest = 50
	maxActions               = 3
)

var (
	checkStatuses    = []string{statusQueued, statusInProgress, statusCompleted}
	checkConclusions = []string{"success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"}
	annotationLevels = []string{"notice", "warning", "failure"}
)

// checkRequest creates or updates a check run.
type checkRequest struct {
	Name        *string      `json:"name"`
	HeadSHA     *string      `json:"head_sha"`
	ExternalID  *string      `json:"external_id"`
	DetailsURL  *string      `json:"details_url"`
	Status      *string      `json:"status"`
	Conclusion  *string      `json:"conclusion"`
	StartedAt   *time.Time   `json:"started_at"`
	CompletedAt *time.Time   `json:"completed_at"`
	Output      *checkOutput `json:"output"`
	Actions     []Action     `json:"actions"`
}

type checkOutput struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        *string      `json:"text"`
	Annotations []Annotation `json:"annotations"`
}

func readCheckRequest(c *call) (asked checkRequest, err error) {
	err = c.decode(&asked)
	return asked, cmp.Or(err, asked.validate())
}

func (q checkRequest) validate() error {
	switch {
	case q.Name != nil && *q.Name == "":
		return validationFailed(fieldError{"CheckRun", "missing_field", "name", "name can't be blank"})
	case q.Status != nil && !slices.Contains(checkStatuses, *q.Status):
		return notAMember(*q.Status, checkStatuses...)
	case q.Conclusion != nil && !slices.Contains(checkConclusions, *q.Conclusion):
		return notAMember(*q.Conclusion, checkConclusions...)
	case q.Conclusion == nil && (orZero(q.Status) == statusCompleted || q.CompletedAt != nil):
		return notSupplied("conclusion")
	case q.DetailsURL != nil && !isWebURL(*q.DetailsURL):
		return validationFailed(fieldError{"CheckRun", "custom", "details_url", "details_url must use the http or https scheme"})
	case len(q.Actions) > maxActions:
		return tooManyItems(maxActions, len(q.Actions))
	}
	return cmp.Or(
		checkBytes("name", orZero(q.Name), maxTitleBytes),
		checkBytes("external_id", orZero(q.ExternalID), maxTitleBytes),
		q.Output.validate(),
		cmp.Or(convert(q.Actions, Action.validate)...),
	)
}

func (o *checkOutput) validate() error {
	switch {
	case o == nil:
		return nil
	case o.Title == "":
		return notSupplied("title")
	case o.Summary == "":
		return notSupplied("summary")
	case len(o.Annotations) > maxAnnotationsPerRequest:
		return tooManyItems(maxAnnotationsPerRequest, len(o.Annotations))
	}
	for i, annotation := range o.Annotations {
		if problem := annotation.problem(); problem != "" {
			return validationFailed(fieldError{"CheckRun", "invalid", "annotations", fmt.Sprintf("annotation %d: %s", i, problem)})
		}
	}
	return cmp.Or(
		checkBytes("title", o.Title, maxTitleBytes),
		checkBytes("summary", o.Summary, maxOutputBytes),
		checkBytes("text", orZero(o.Text), maxOutputBytes),
	)
}

func (a Annotation) problem() string {
	switch {
	case !fs.ValidPath(a.Path):
		return fmt.Sprintf("path %q is not relative to the repository's root", a.Path)
	case a.StartLine < 1 || a.EndLine < a.StartLine:
		return fmt.Sprintf("lines %d to %d are not a range from 1", a.StartLine, a.EndLine)
	case !slices.Contains(annotationLevels, a.Level):
		return fmt.Sprintf("annotation_level %q is not one of %q", a.Level, annotationLevels)
	case a.Message == "":
		return "message is empty"
	case len(a.Message) > maxAnnotationBytes:
		return fmt.Sprintf("message is over %d bytes", maxAnnotationBytes)
	case len(a.Title) > maxTitleBytes:
		return fmt.Sprintf("title is over %d bytes", maxTitleBytes)
	}
	return ""
}

func (a Action) validate() error {
	check := func(field, value string, limit int) error {
		if value == "" {
			return notSupplied(field)
		}
		return checkBytes(field, value, limit)
	}
	return cmp.Or(check("label", a.Label, 20), check("identifier", a.Identifier, 20), check("description", a.Description, 40))
}

func checkBytes(field, value string, limit int) error {
	if len(value) <= limit {
		return nil
	}
	return validationFailed(fieldError{"CheckRun", "custom", field, fmt.Sprintf("%s exceeds a maximum bytesize of %d", field, limit)})
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// applyTo makes a valid request take effect.
func (q checkRequest) applyTo(run *checkRun) {
	assign(&run.Name, q.Name)
	assign(&run.ExternalID, q.ExternalID)
	assign(&run.DetailsURL, q.DetailsURL)
	assign(&run.startedAt, q.StartedAt)
	switch {
	case q.Conclusion != nil:
		run.Status, run.Conclusion, run.completedAt = statusCompleted, *q.Conclusion, now()
		assign(&run.completedAt, q.CompletedAt)
	case run.Status != statusCompleted: // reopening succeeds, and changes nothing
		assign(&run.Status, q.Status)
	}
	if q.Actions != nil {
		run.Actions = q.Actions
	}
	if q.Output == nil {
		return
	}
	run.Title, run.Summary = q.Output.Title, q.Output.Summary
	assign(&run.Text, q.Output.Text)
	run.Annotations = append(run.Annotations, q.Output.Annotations...)
}
