package audit

import "encoding/json"

// Fix is a change to the named item, or to a project's files, that removes a finding.
type Fix struct {
	Title string `json:"title"`
	// Patch is an RFC 6902 JSON Patch.
	Patch []PatchOp `json:"patch"`
	// Replacements edit files directly, and Patch is then empty.
	Replacements []Replacement `json:"-"`
	// Question is set when only the author can confirm the fix, because its wording is a draft
	// or it claims that a tool is safe. It asks them to.
	Question string `json:"question,omitempty"`
	// Caution is set when the fix changes how the server behaves, and says how.
	Caution string `json:"caution,omitempty"`
	// Wording is set for a fix that adds text, and says whose words they are.
	Wording Wording `json:"wording,omitempty"`
}

// Replacement puts New in place of a span, if that still holds Old.
type Replacement struct {
	Span
	Old, New string
}

// FileFix is a fix that makes all of the replacements, or none.
func FileFix(title string, replacements ...Replacement) *Fix {
	return &Fix{Title: title, Patch: []PatchOp{}, Replacements: replacements}
}

// Wording is where the words of a fix come from.
type Wording string

// The sources of words, best first. All but the author's are drafts.
const (
	WordingAuthor Wording = "author"
	WordingModel  Wording = "model"
	WordingDraft  Wording = "draft"
)

// PatchOp is one operation of a JSON Patch.
type PatchOp struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Edit replaces whole lines of a source file, and so applies the fixes of some findings.
// The edits of one report never overlap, and each can be applied without the others.
type Edit struct {
	File string `json:"file"`
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine int `json:"startLine"`
	EndLine   int `json:"endLine"`
	// Old and New are whole lines with the file's own line ends, the last one included.
	Old string `json:"old"`
	New string `json:"new"`
	// Fixes holds the fingerprints of the findings that the edit removes.
	Fixes []string `json:"fixes"`
}
