// Package golang is the [locator.Language] for Go.
//
// It checks no types and needs no dependencies. A small machine runs each function that may declare
// something, and builds the objects that the program would build, with the place where each key
// was written. A finding's JSON Pointer is then followed through those objects, so a wrapper, a helper
// or a table needs no support of its own. What a run declares is not exact if it ran out of steps.
//
// # What is followed
//
//   - The official SDK: mcp.Tool, Prompt, Resource and ResourceTemplate values, mcp.AddTool and mcp.NewServer.
//   - mcp-go: NewTool, NewPrompt, NewResource, NewResourceTemplate and NewMCPServer, with options from slices, helpers and closures.
//   - Other code: a call, struct or map entry that has the name beside a description, a schema or a handler, and a type with a Name method.
//   - Names: literals, constants, sums, fmt.Sprintf, rows of a table, and a listed name that adds a prefix to a declared one.
//   - Schemas: jsonschema.Schema and map literals, also when changed later, and JSON in a raw string or an embedded file.
//   - Structs: the handler's argument, WithInputSchema[T] and jsonschema.For[T], with embedded and generic structs and json tags.
//   - Packages: those of the module, and other modules in the repository.
//   - Prints: the Print functions of fmt and writes to os.Stdout; a logger's call is never exact.
//
// A struct that a wrapper reflects on is exact only if it has all the listed parameters. A parameter that is
// not in a JSON Schema is not exact, unless the code that converts it can be followed. Not followed: calls
// through an interface, files read at run time, and files for tests, Windows, macOS or WebAssembly.
//
// # Edits
//
// A literal gets a field or a key, aligned as gofmt aligns it (fix_literal.go); gofmt may still be needed beside
// a trailing comment, or after separate fixes to one literal. A constructor of mcp-go gets an option, if its
// version has that (fix_option.go). A struct's field gets the tag that its schema library reads, or else the one
// that the other fields use (fix_tag.go). A *bool hint uses the file's own helper, or a form that needs no import.
// In mcp-go, read-only also turns off the default destructive hint.
//
// There is no edit for a value that is computed, for a tool's literal inside a wrapper that takes no options,
// for closing a schema that comes from a struct, or for the calls of other libraries.
package golang
