package rules

import (
	"fmt"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/poison"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

func lookAlikeNames(s *server) {
	disguised := func(it *item, pointer, subject, name string) bool {
		seen := poison.Disguise(name)
		if seen != "" {
			s.report(lookAlike(it, pointer, subject, name, seen))
		}
		return seen != ""
	}
	disguised(nil, "/serverInfo/name", "The server's name", s.ServerInfo().Get("name").Text())
	for _, kind := range audit.ListKinds() {
		// A disguised name stays out of this index, so that the honest twin is never the one blamed.
		earlier := map[string]string{}
		for _, it := range s.items[kind] {
			pointer, subject := "/"+kind.NameKey(), fmt.Sprintf("The %s's `%s`", kind, kind.NameKey())
			for _, parameter := range it.value.Get("inputSchema", "properties").Members() {
				disguised(it, bounded(jsontree.Pointer("inputSchema", "properties", parameter.Key)), it.subject()+" has a parameter whose name", parameter.Key)
			}
			if it.name == "" || disguised(it, pointer, subject, it.name) {
				continue
			}
			skeleton := poison.Skeleton(it.name)
			if twin, taken := earlier[skeleton]; !taken {
				earlier[skeleton] = it.name
			} else if twin != it.name {
				s.report(lookAlike(it, pointer, subject, it.name, twin))
			}
		}
	}
}

func lookAlike(it *item, pointer, subject, name, seen string) defect {
	escaped := strconv.QuoteToASCII(name)
	return defect{item: it, pointer: pointer, digest: text.Digest(name),
		message: fmt.Sprintf("%s is %s, which passes for %s. People may trust it as the other. Use a distinct name in one script.",
			subject, text.Quote(escaped[1:len(escaped)-1]), text.Quote(seen))}
}
