package inspector

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

const samplingMethod = "sampling/createMessage"

// An inputRequest blocks an operation until the user answers it.
type inputRequest struct {
	ID     string          `json:"id"`
	Kind   string          `json:"kind"` // approval, elicitation, sampling or login
	Server string          `json:"server"`
	Params json.RawMessage `json:"params"`
	// Calls and Choices are the calls of an approval, and the answers that it accepts.
	Calls   []approvalCall `json:"calls,omitempty"`
	Choices []string       `json:"choices,omitempty"`
}

type pendingInput struct {
	request inputRequest
	answers chan<- json.RawMessage
}

// validateAnswer checks the content of an accepted elicitation against the requested schema.
func (p *pendingInput) validateAnswer(answer json.RawMessage) error {
	if p.request.Kind != "elicitation" || rawjson.String(rawjson.Get(answer, "action")) != "accept" {
		return nil
	}
	form, err := console.ParseForm(p.request.Params)
	if err != nil {
		return err
	}
	return form.Validate(rawjson.Get(answer, "content"))
}

// requestInput sends request to the page, and returns the user's answer.
func (op *operation) requestInput(ctx context.Context, request inputRequest) (json.RawMessage, error) {
	request.ID = rand.Text()
	if !rawjson.IsObject(request.Params) {
		request.Params = json.RawMessage("{}")
	}
	answers := make(chan json.RawMessage, 1)
	op.in.pendingInputs.Store(request.ID, &pendingInput{request, answers})
	defer op.in.pendingInputs.Delete(request.ID)
	index := op.emit(line{Type: "question", Value: request})
	defer func() {
		op.retract(index)
		op.emit(line{Type: "answered", Value: request.ID})
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (in *Inspector) handleAnswer(w http.ResponseWriter, r *http.Request) error {
	var answer json.RawMessage
	if err := decodeRequest(w, r, &answer); err != nil {
		return err
	}
	if !rawjson.IsObject(answer) {
		return errors.New("the answer must be a JSON object")
	}
	id := r.PathValue("id")
	pending, isPending := in.pendingInputs.Load(id)
	if isPending {
		if err := pending.(*pendingInput).validateAnswer(answer); err != nil {
			return err // the request remains pending, so that the user can correct the answer
		}
	}
	if !isPending || !in.pendingInputs.CompareAndDelete(id, pending) {
		return statusError{http.StatusNotFound, errors.New("the request is no longer pending")}
	}
	pending.(*pendingInput).answers <- answer
	return nil
}

// relayInputRequest forwards a server's request to the user. Outside a chat, the user also answers sampling.
func (op *operation) relayInputRequest(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
	if request.Method != samplingMethod {
		return op.requestInput(ctx, inputRequest{Kind: "elicitation", Server: request.Server, Params: request.Params})
	}
	answer, err := op.requestInput(ctx, inputRequest{Kind: "sampling", Server: request.Server, Params: request.Params})
	if err == nil && rawjson.Get(answer, "content") == nil {
		return nil, hub.ErrDeclined
	}
	return answer, err
}

// newUserCallbacks returns the callbacks for a user-initiated request.
func (op *operation) newUserCallbacks() hub.Callbacks {
	return hub.Callbacks{
		// Sampling needs no separate approval, because the user sees the request and writes the reply or declines.
		Approve:  func(_ context.Context, a hub.Approval) (bool, error) { return a.Tool == samplingMethod, nil },
		Ask:      op.relayInputRequest,
		Progress: op.emitProgress,
	}
}
