package audit

// Client names a profile: the limits of one client, model API or app directory.
type Client string

// The profiles.
const (
	ClientClaude             Client = "claude"
	ClientOpenAI             Client = "openai"
	ClientVSCode             Client = "vscode"
	ClientCursor             Client = "cursor"
	ClientGemini             Client = "gemini"
	ClientOpenAIStrict       Client = "openai-strict"
	ClientAnthropicDirectory Client = "anthropic-directory"
	ClientOpenAIDirectory    Client = "openai-directory"
)

// DefaultClients are the profiles of a policy that names none.
func DefaultClients() []Client {
	return []Client{ClientClaude, ClientOpenAI, ClientVSCode, ClientCursor}
}

// AllClients lists every profile.
func AllClients() []Client {
	return append(DefaultClients(), ClientGemini, ClientOpenAIStrict, ClientAnthropicDirectory, ClientOpenAIDirectory)
}
