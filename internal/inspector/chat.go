package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A Chat opens conversations with the same agent as `patchbay chat`.
type Chat interface {
	// Open resumes the conversation id, or starts one if id is empty. An empty model selects the configured model.
	Open(ctx context.Context, id, model string) (*patchbay.Conversation, error)
	// Release closes the conversation after a turn, so that another process can resume it.
	Release(*patchbay.Conversation) error
	Saved() history.Store
}

type chatRequest struct {
	Conversation, Text, Model string
	// Retry repeats the conversation's last model request, and ignores Text.
	Retry bool
}

func newChatUnavailableError() error {
	return statusError{http.StatusNotFound, errors.New("chat is available only in `patchbay ui`")}
}

func (in *Inspector) handleChat(w http.ResponseWriter, r *http.Request) error {
	var request chatRequest
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	switch {
	case in.opts.Chat == nil:
		return newChatUnavailableError()
	case request.Retry && request.Conversation == "":
		return errors.New("a new conversation has no request to retry")
	case !request.Retry && strings.TrimSpace(request.Text) == "":
		return errors.New("the message is empty")
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		conversation, err := in.opts.Chat.Open(ctx, request.Conversation, request.Model)
		if err != nil {
			return nil, err
		}
		in.serverStates.revision.Add(1) // Open may have selected the default model
		err = in.runTurn(ctx, op, conversation, request)
		return nil, errors.Join(err, in.opts.Chat.Release(conversation))
	})
}

// runTurn emits the earlier events of conversation, and then the events of one new turn.
func (in *Inspector) runTurn(
	ctx context.Context, op *operation, conversation *patchbay.Conversation, request chatRequest,
) error {
	id := conversation.ID()
	events := in.getUnsavedEvents(id)
	if events == nil {
		events = append([]agent.Event{}, conversation.Past()...)
	}
	op.setKey("chat", id)
	op.emit(line{Type: "history", Value: map[string]any{"conversation": id, "events": events}})

	var prompt []llm.Message
	if !request.Retry {
		prompt = []llm.Message{{Role: llm.RoleUser, Text: request.Text}}
	}
	recorder := in.opts.Timeline.NewRecorder()
	conversation.SetModel(recorder.WrapModel(conversation.Model()))
	approver := approver{op: op, recorder: recorder}
	isSaved := in.opts.Setup.GetInfo().SavesConversations
	_, err := conversation.Send(ctx, patchbay.Callbacks{
		Event: func(event agent.Event) {
			recorder.RecordEvent(event)
			op.emit(line{Type: "event", Value: event})
			if !isSaved && !history.IsTransient(event) {
				events = append(events, event)
			}
		},
		Approve:     approver.approve,
		ApproveTurn: approver.approveAll,
		Ask:         op.relayInputRequest,
	}, prompt...)
	if !isSaved {
		in.unsavedEvents.Store(id, events)
	}
	return err
}

// getUnsavedEvents returns the events of a conversation that ran under --no-save, or nil.
func (in *Inspector) getUnsavedEvents(id string) []agent.Event {
	stored, _ := in.unsavedEvents.Load(id)
	events, _ := stored.([]agent.Event)
	return slices.Clip(events)
}

func (in *Inspector) handleListConversations(w http.ResponseWriter, _ *http.Request) error {
	if in.opts.Chat == nil {
		return newChatUnavailableError()
	}
	entries, err := in.opts.Chat.Saved().List()
	if err != nil {
		return err
	}
	return in.writeJSON(w, entries)
}

func (in *Inspector) handleGetConversation(w http.ResponseWriter, r *http.Request) error {
	if in.opts.Chat == nil {
		return newChatUnavailableError()
	}
	if events := in.getUnsavedEvents(r.PathValue("id")); events != nil {
		return in.writeJSON(w, events)
	}
	store := in.opts.Chat.Saved()
	id, err := store.Find(r.PathValue("id"))
	if err != nil {
		return err
	}
	saved, err := history.Load(store.Path(id))
	if err != nil {
		return err
	}
	return in.writeJSON(w, append([]agent.Event{}, saved.Events...))
}
