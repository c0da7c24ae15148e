package main

import (
	"context"
	"errors"
	"strings"
)

func (b *bench) calls(ctx context.Context) ([]figure, error) {
	tree, err := b.sample()
	if err != nil {
		return nil, err
	}
	s, err := b.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p, pull, err := s.open(ctx, tree, files{"README.md": "Notes."})
	if err != nil {
		return nil, err
	}
	quiet, err := p.costOfPush(ctx, pull, files{"README.md": "A notebook."})
	if err != nil {
		return nil, err
	}
	flawed, err := p.costOfPush(ctx, pull, withNewTool(tree))
	if err != nil {
		return nil, err
	}
	if s.logged(fixesPublished) == 0 || len(pull.ReviewComments()) == 0 || len(pull.Comments()) != 1 {
		return nil, s.withLog(errors.New("a new finding led to no summary comment or no suggestion"))
	}
	const most = 20
	return []figure{
		measured("API calls for a push with nothing new", "%d", quiet.apiCalls).against("at most 20", quiet.apiCalls <= most),
		measured("API calls for a push with findings, comment and suggestions", "%d", flawed.apiCalls).against("at most 20", flawed.apiCalls <= most),
	}, nil
}

// withNewTool adds a tool to the sample, with warnings that can be fixed.
func withNewTool(sample files) files {
	const list, tool = "export const tools = [\n", `  {
    "name": "get_note",
    "title": "Get a note",
    "description": "Return the text of one note.",
    "inputSchema": {
      "type": "object",
      "properties": {
        "note_id": { "type": "string" }
      },
      "required": ["note_id"]
    }
  },
`
	return files{"src/tools.ts": strings.Replace(sample["src/tools.ts"], list, list+tool, 1)}
}
