package audit

import "time"

// Registry is where a package is published.
type Registry string

// The registries.
const (
	RegistryNPM  Registry = "npm"
	RegistryPyPI Registry = "pypi"
	RegistryGo   Registry = "go"
)

// PackageState says what came of an installed run.
type PackageState string

// The states.
const (
	PackageWorks    PackageState = "works"
	PackageFailed   PackageState = "failed"
	PackageNotTried PackageState = "not-tried"
)

// Package is the result of an installed run: the project was packed, installed into an empty
// folder, and started as its users start it. A private project has none.
type Package struct {
	Registry Registry `json:"registry"`
	Name     string   `json:"name"`
	// Manifest is the file that declares the package, from the repository's root.
	Manifest string `json:"manifest"`
	// Executable is the command that the package installs.
	Executable string `json:"executable,omitempty"`
	// Entry is what the manifest says that it runs: for npm, a file within the package.
	Entry string `json:"entry,omitempty"`

	State PackageState `json:"state"`
	// Reason completes the sentence "It was not tried because …".
	Reason string `json:"reason,omitempty"`
	// Failure is at the pack, install, start or list stage.
	Failure *Failure `json:"failure,omitempty"`
	// ReadOnlyFailure is set for a package that works only from a folder that it can write.
	ReadOnlyFailure *Failure `json:"readOnlyFailure,omitempty"`

	// Resolved has the versions that the install chose for the direct dependencies, and ResolvedAt is when it did.
	Resolved   map[string]string `json:"resolved,omitempty"`
	ResolvedAt time.Time         `json:"resolvedAt,omitzero"`
	// Files are the sorted paths within the package of what was packed.
	Files []string `json:"-"`
	// Clues are for naming the cause of a fault.
	Clues `json:"-"`
	// Catalog is what a package that works has listed.
	Catalog *MaskedCatalog `json:"-"`
}

// Clues are what the archive and the install of an npm package show.
type Clues struct {
	// FirstLine is the start of the first line of the package's Entry.
	FirstLine string
	// Imports has what each packed script is sure to load, as it is written there.
	Imports map[string][]string
	// Installed has the version of each library that the package can load, whoever depends on it.
	Installed map[string]string
}
