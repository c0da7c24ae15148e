package main

import (
	"time"

	"github.com/mcp-referee/mcp-referee/audit/fix"
)

// modelFlags are the settings of the language model that drafts descriptions.
type modelFlags struct {
	URL     string        `name:"llm-url" placeholder:"URL" env:"REFEREE_LLM_URL" help:"An OpenAI-compatible or Anthropic API that drafts missing descriptions. Without one, no text leaves the host."`
	Model   string        `name:"llm-model" placeholder:"NAME" env:"REFEREE_LLM_MODEL" help:"The model to ask there."`
	Key     string        `name:"llm-key" placeholder:"KEY" env:"REFEREE_LLM_KEY" help:"Its key. Prefer the variable, since other users can read a flag."`
	Timeout time.Duration `name:"llm-timeout" placeholder:"DURATION" env:"REFEREE_LLM_TIMEOUT" help:"Time for each request; 2m by default."`
	Budget  uint32        `name:"llm-budget" placeholder:"TOKENS" env:"REFEREE_LLM_BUDGET" help:"Tokens for one audit, reasoning included; 50000 by default."`
}

func (f modelFlags) model() fix.Model {
	return fix.Model{URL: f.URL, Name: f.Model, Key: f.Key, Timeout: f.Timeout, Budget: int(f.Budget)}
}
