package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

type chatEvent struct {
	Usage   *chatUsage
	Choices []struct {
		Delta        *chatDelta
		Message      *chatDelta // from a server that does not stream
		Usage        *chatUsage // from Kimi
		Error        json.RawMessage
		FinishReason string `json:"finish_reason"`
	}
}

type chatUsage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	CacheHitTokens   int `json:"prompt_cache_hit_tokens"`
	CachedTokens     int `json:"cached_tokens"`
	Details          struct {
		CachedTokens int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type chatDelta struct {
	Content            json.RawMessage // a string or an array of parts
	Refusal, Reasoning string
	ReasoningContent   string                       `json:"reasoning_content"`
	ReasoningDetails   []map[string]json.RawMessage `json:"reasoning_details"`
	ToolCalls          []callFragment               `json:"tool_calls"`
}

type callFragment struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage // a string or an object
	}
	Extra json.RawMessage `json:"extra_content"` // Gemini's thought signature
}

type chatParser struct {
	reply        *client.ReplyBuilder
	callsByIndex map[int]*client.CallBuilder
	lastCall     *client.CallBuilder
	details      reasoningDetails
}

func (*chatFormat) NewEventHandler(reply *client.ReplyBuilder) client.EventHandler {
	return (&chatParser{reply: reply, callsByIndex: map[int]*client.CallBuilder{}}).handleEvent
}

func (p *chatParser) handleEvent(data client.Event) error {
	event := client.DecodeLenient[chatEvent](data)
	p.setUsage(event.Usage)
	if len(event.Choices) == 0 {
		return nil
	}
	choice := event.Choices[0]
	p.setUsage(choice.Usage)
	if client.IsObject(choice.Error) {
		return client.ParseErrorEvent(choice.Error)
	}
	if delta := cmp.Or(choice.Delta, choice.Message); delta != nil {
		p.addDelta(delta)
	}
	return p.setFinishReason(choice.FinishReason)
}

func (p *chatParser) setUsage(usage *chatUsage) {
	if usage != nil {
		p.reply.Usage = llm.Usage{
			Input:  usage.PromptTokens,
			Output: usage.CompletionTokens,
			Cached: max(usage.Details.CachedTokens, usage.CacheHitTokens, usage.CachedTokens),
		}
	}
}

func (p *chatParser) addDelta(delta *chatDelta) {
	p.reply.AddReasoning(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	if client.IsArray(delta.Content) {
		for _, part := range client.DecodeLenient[[]struct{ Text string }](delta.Content) {
			p.reply.AddText(part.Text)
		}
	} else {
		p.reply.AddText(client.DecodeLenient[string](delta.Content))
	}
	p.reply.AddText(delta.Refusal)
	for _, fragment := range delta.ReasoningDetails {
		p.details.addFragment(fragment)
	}
	for _, fragment := range delta.ToolCalls {
		p.addCallFragment(fragment)
	}
}

// addCallFragment appends fragment to its call. Services omit or reuse the index, and repeat or delay the ID and name.
func (p *chatParser) addCallFragment(fragment callFragment) {
	arguments := client.DecodeText(fragment.Function.Arguments)
	call := p.lastCall
	if fragment.Index != nil {
		call = p.callsByIndex[*fragment.Index]
	}
	if call == nil || startsNewCall(call, fragment, arguments) {
		call = p.reply.StartCall(fragment.ID, fragment.Function.Name)
	}
	call.ID = cmp.Or(call.ID, fragment.ID)
	call.Name = cmp.Or(call.Name, fragment.Function.Name)
	call.Arguments.WriteString(arguments)
	if client.IsObject(fragment.Extra) {
		call.SetExtra(fragment.Extra)
	}
	p.lastCall = call
	if fragment.Index != nil {
		p.callsByIndex[*fragment.Index] = call
	}
}

// startsNewCall reports whether fragment, whose decoded arguments are given, does not continue current.
func startsNewCall(current *client.CallBuilder, fragment callFragment, arguments string) bool {
	id, name := fragment.ID, fragment.Function.Name
	switch {
	case name == "" || current.Name == "":
		return false
	case name != current.Name || id != "" && current.ID != "" && id != current.ID:
		return true
	}
	mayBeFirstFragment := strings.HasPrefix(arguments, "{") || id == "" && fragment.Index == nil
	return mayBeFirstFragment && normalize.IsObject(current.Arguments.String())
}

func (p *chatParser) setFinishReason(reason string) error {
	switch reason {
	case "":
		return nil
	case "insufficient_system_resource", "error", "network_error", "abort", "aborted":
		return client.NewIncompleteError(reason)
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		p.reply.Stop = llm.StopLength
	case "content_filter", "sensitive":
		p.reply.Stop = llm.StopRefusal
	default:
		p.reply.Stop = cmp.Or(p.reply.Stop, llm.StopEnd)
	}
	if len(p.details) > 0 {
		details, err := json.Marshal(p.details)
		if err != nil {
			return err
		}
		p.reply.AddOpaque(details)
		p.details = nil
	}
	return nil // not ErrDone, because a usage event may follow
}
