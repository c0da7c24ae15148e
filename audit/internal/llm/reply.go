package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// reply is the union of what the two APIs give.
type reply struct {
	Choices []struct {
		Message      message `json:"message"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
	StopReason string `json:"stop_reason"`
	Usage      struct {
		Total  uint32 `json:"total_tokens"`
		Input  uint32 `json:"input_tokens"`
		Output uint32 `json:"output_tokens"`
	} `json:"usage"`
}

// answer is what came of one request.
type answer struct {
	// text is empty unless the model finished.
	text string
	// cut means that it ran out of tokens.
	cut bool
	// tokens is the cost of the request, or zero if the API does not say.
	tokens int
}

func readReply(body []byte) (answer, error) {
	var r reply
	if json.Unmarshal(body, &r) != nil || r.Choices == nil && r.Content == nil {
		return answer{}, errors.New("answered in neither OpenAI's nor Anthropic's format; check `REFEREE_LLM_URL`")
	}
	got := answer{tokens: cmp.Or(int(r.Usage.Total), int(r.Usage.Input)+int(r.Usage.Output))}
	switch text, reason := r.ending(); reason {
	case "length", "max_tokens", "model_context_window_exceeded":
		got.cut = true
	case "content_filter", "refusal":
	default:
		// Servers of open models may leave the reasoning in the text.
		if _, after, reasoned := strings.Cut(text, "</think>"); reasoned {
			text = after
		}
		got.text = strings.TrimSpace(text)
	}
	return got, nil
}

// ending gives the text, and why the model stopped.
func (r reply) ending() (text, reason string) {
	if len(r.Choices) > 0 {
		return r.Choices[0].Message.Content, r.Choices[0].FinishReason
	}
	var blocks strings.Builder
	for _, block := range r.Content {
		blocks.WriteString(block.Text)
	}
	return blocks.String(), r.StopReason
}
