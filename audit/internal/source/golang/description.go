package golang

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

func (item listedItem) Description(keys []string) match.Pattern {
	if len(keys) == 1 {
		keys = nil
	}
	for _, v := range item.views {
		c := item.index.machine.follow(v, keys)
		if len(c.rest) > 0 || !c.sure {
			continue
		}
		if c.entry != nil && c.entry.field != nil {
			// A tag in the grammar of another library is a description too, which is how they get lost.
			return match.Pattern(describedBy(c.entry.field.syntax, tagsUnknown))
		}
		if written := c.value.get(descriptionKeys...); written != nil && written.kind == kindText {
			return match.Pattern(written.text)
		}
	}
	return ""
}
