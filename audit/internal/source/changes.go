package source

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Base is the server as it was before the changes of a Request.
type Base struct {
	// Request has the base's catalog and, if its sources are at hand, where they are.
	Request
	// Diff leads from those sources to the head's. It is called only if something was removed.
	Diff func() ([]checkout.FileDiff, error)
}

// loss is what a change takes away, if anything.
type loss struct {
	// name is that of an item, a parameter or an argument, and values are those of an enum.
	name   string
	values []string
	// whole is set for an item.
	whole bool
}

func lossesOf(request Request) []loss {
	if len(request.Changes) == 0 || request.Base == nil {
		return make([]loss, len(request.Changes))
	}
	head, base := locator.NewListing(request.Catalog), locator.NewListing(request.Base.Catalog)
	return lists.Map(request.Changes, func(c audit.Change) loss { return lossOf(c, head.Find(c.Kind, c.Name), base.Find(c.Kind, c.Name)) })
}

func lossOf(change audit.Change, head, base *jsontree.Value) loss {
	keys := jsontree.Keys(change.Pointer)
	_, last := locator.NamesIn(keys)
	switch {
	case base == nil:
	case head == nil:
		return loss{name: change.Name, whole: true}
	case len(keys) == 2 && keys[0] == "arguments":
		if !locator.Parameters(head)[change.Part] {
			return loss{name: change.Part}
		}
	case last >= 0 && last == len(keys)-1 && head.At(change.Pointer) == nil:
		return loss{name: keys[last]}
	case strings.HasSuffix(change.Pointer, "/enum") && (change.Breaking || change.MayBreak):
		scope := strings.TrimSuffix(change.Pointer, "/enum")
		if base.At(scope) == nil || bytes.Contains(base.At(scope).Raw(), []byte(`"$ref"`)) {
			scope = "" // The values are in a definition.
		}
		kept := lists.Set(enumValues(head.At(scope)), strings.Clone)
		return loss{values: lists.Filter(enumValues(base.At(scope)), func(value string) bool { return !kept[value] })}
	}
	return loss{}
}

// enumValues lists the values of every enum and const in a schema.
func enumValues(schema *jsontree.Value) (values []string) {
	for _, value := range slices.Concat(schema.Get("enum").Items(), []*jsontree.Value{schema.Get("const")}) {
		if value != nil {
			values = append(values, string(value.Raw()))
		}
	}
	for _, inner := range slices.Concat(schema.Items(), lists.Map(schema.Members(), func(m jsontree.Member) *jsontree.Value { return m.Value })) {
		values = append(values, enumValues(inner)...)
	}
	return values
}

// asFinding lets a change be searched for. It has no rule, so it stays on a line that tools share: the diff changed that line.
func asFinding(change audit.Change) audit.Finding {
	return audit.Finding{Kind: change.Kind, Name: change.Name, Pointer: change.Pointer}
}

// onHead gives what to search the head for, for each change. The server stands for an item that is gone, and a prompt for its lost argument.
func onHead(changes []audit.Change, losses []loss) []audit.Finding {
	findings := lists.Map(changes, asFinding)
	for i, lost := range losses {
		if lost.whole {
			findings[i] = audit.Finding{Kind: audit.KindServer}
		} else if lost.name != "" && findings[i].Kind == audit.KindPrompt {
			findings[i].Pointer = "/arguments"
		}
	}
	return findings
}

// moveRemovals moves each change that takes something away to where the diff removes it. If the base
// or the diff cannot be read, the changes keep their places in the head.
func moveRemovals(ctx context.Context, head *workspace.Workspace, request Request, losses []loss, locations []*audit.Location, search searchFunc) {
	if !slices.ContainsFunc(losses, func(l loss) bool { return l.name != "" || l.values != nil }) || request.Base.Root == "" {
		return
	}
	base := request.Base.Request
	diffs, err := request.Base.Diff()
	if err != nil {
		return
	}
	folder, err := workspace.Open(base.Root, workspace.DefaultLimits)
	if err != nil {
		return
	}
	defer folder.Close()
	for i, lost := range losses {
		if lost.name != "" {
			base.Findings = append(base.Findings, asFinding(request.Changes[i]))
		}
	}
	declared := place(ctx, folder, base, search).Places
	d := newDiff(diffs, folder.Workspace, head, request.Dir)
	for i, lost := range losses {
		var at *audit.Location
		if lost.name != "" {
			at, declared = declared[0].Location, declared[1:]
		}
		if found := d.removal(lost, at, locations[i]); found != nil {
			locations[i] = found
		}
	}
}
