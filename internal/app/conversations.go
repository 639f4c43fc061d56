package app

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/history"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A ConversationPool opens a Session's conversations one turn at a time, and selects each model on first use.
type ConversationPool struct {
	session          *Session
	defaultModelName atomic.Value // string; set once the default model is selected
	unsaved          sync.Map     // ID -> *patchbay.Conversation; under --no-save these cannot be resumed from disk
	permissions      sync.Map     // ID -> []patchbay.Permission, which are not saved with a conversation

	mu     sync.Mutex
	models map[string]llm.Model // by spec
}

// NewConversationPool returns an empty pool for session.
func NewConversationPool(session *Session) *ConversationPool {
	return &ConversationPool{session: session, models: map[string]llm.Model{}}
}

// DefaultModelName returns the name of the selected or configured default model, or "" if there is none yet.
func (p *ConversationPool) DefaultModelName() string {
	selected, _ := p.defaultModelName.Load().(string)
	options := p.session.Options.Model
	return cmp.Or(selected, options.Model, options.Getenv("PATCHBAY_MODEL"), options.ConfigModel)
}

func (p *ConversationPool) getModel(ctx context.Context, spec string) (llm.Model, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if model := p.models[spec]; model != nil {
		return model, nil
	}
	model, err := p.session.OpenModel(ctx, spec)
	if err != nil {
		return nil, err
	}
	p.models[spec] = model
	if spec == "" {
		p.defaultModelName.Store(model.Info().Name)
	}
	return model, nil
}

// Open resumes the conversation id, or starts one if id is empty, with the model that modelSpec names.
func (p *ConversationPool) Open(ctx context.Context, id, modelSpec string) (*patchbay.Conversation, error) {
	model, err := p.getModel(ctx, modelSpec)
	if err != nil {
		return nil, err
	}
	if value, ok := p.unsaved.LoadAndDelete(id); ok {
		conversation := value.(*patchbay.Conversation)
		conversation.SetModel(model)
		return conversation, nil
	}
	if id == "" {
		return p.session.NewHost(model).Start(), nil
	}
	conversation, err := p.session.NewHost(model).Resume(id)
	if err != nil {
		return nil, err
	}
	if permissions, ok := p.permissions.Load(conversation.ID()); ok {
		conversation.SetPermissions(permissions.([]patchbay.Permission))
	}
	return conversation, nil
}

// Release closes conversation after a turn. Under --no-save it keeps the conversation in memory instead.
func (p *ConversationPool) Release(conversation *patchbay.Conversation) error {
	if p.session.Options.Host.NoSave {
		p.unsaved.Store(conversation.ID(), conversation)
		return nil
	}
	p.permissions.Store(conversation.ID(), conversation.Permissions())
	return conversation.Close()
}

// Saved returns the store of saved conversations.
func (p *ConversationPool) Saved() history.Store {
	return history.NewStore(p.session.Options.Host.StateDir)
}
