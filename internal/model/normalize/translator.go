package normalize

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/llm"
)

// A Translator converts requests to what one model accepts. It caches repaired schemas and records what the service has
// rejected. It is safe for concurrent use.
type Translator struct {
	rules Rules
	model string // as in llm.Message.Model
	seed  maphash.Seed

	mu       sync.Mutex
	schemas  map[uint64]*Schema // by hash, for the last request with tools
	rejected map[uint64]bool    // hashes of images, native data and schemas
}

// NewTranslator returns a translator for model, which has the form PROVIDER/NAME.
func NewTranslator(model string, rules Rules) *Translator {
	return &Translator{rules: rules, model: model, seed: maphash.MakeSeed(), rejected: map[uint64]bool{}}
}

// A Request is an llm.Request that the API accepts: names and IDs are valid, arguments are objects, each call is
// followed by its result, the first message is a user message, the last is not an assistant message, and Native is set
// only in the target model's turns.
type Request struct {
	llm.Request
	byOriginalName, byWireName map[string]*toolMapping
}

type toolMapping struct {
	originalName, wireName string
	schema                 *Schema
	hash                   uint64
}

// Translate returns a normalized copy of req.
func (t *Translator) Translate(req *llm.Request) *Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	out := &Request{
		Request:        *req,
		byOriginalName: make(map[string]*toolMapping, len(req.Tools)),
		byWireName:     make(map[string]*toolMapping, len(req.Tools)),
	}
	out.Tools = nil
	t.translateTools(req.Tools, out)
	out.Messages = t.translateHistory(req.Messages, out)
	return out
}

func (t *Translator) translateTools(tools []llm.Tool, out *Request) {
	if len(tools) == 0 {
		return
	}
	// Valid names are reserved first, so that a renamed tool cannot collide with one.
	for _, tool := range tools {
		if t.rules.IsValidName(tool.Name) {
			out.byWireName[tool.Name] = nil
		}
	}
	schemas := make(map[uint64]*Schema, len(tools))
	for _, tool := range tools {
		if out.byOriginalName[tool.Name] != nil {
			continue
		}
		m := &toolMapping{originalName: tool.Name, wireName: t.getWireName(tool.Name, out)}
		m.hash = maphash.Bytes(t.seed, tool.Schema)
		m.schema = t.schemas[m.hash]
		if m.schema == nil {
			m.schema = t.rules.Repair(tool.Schema)
		}
		schemas[m.hash] = m.schema
		if t.rejected[m.hash] {
			m.schema = m.schema.simplify()
		}
		out.byOriginalName[m.originalName], out.byWireName[m.wireName] = m, m
		if m.wireName != m.originalName {
			tool.Description += "\n\nAlso known as " + m.originalName + "."
		}
		tool.Description += m.schema.Note
		out.Tools = append(out.Tools, llm.Tool{Name: m.wireName, Description: tool.Description, Schema: m.schema.JSON})
	}
	t.schemas = schemas
}

func (t *Translator) getWireName(name string, out *Request) string {
	if t.rules.IsValidName(name) {
		return name
	}
	return t.rules.makeValidName(name, func(wireName string) bool {
		_, isUsed := out.byWireName[wireName]
		return isUsed
	})
}

// RestoreCall maps the tool name and the argument names in call back to the original ones.
func (r *Request) RestoreCall(call *llm.Call) {
	if m := r.byWireName[call.Name]; m != nil {
		call.Name, call.Arguments = m.originalName, renameKeys(call.Arguments, m.schema.toOriginal)
	}
}

// DropImages replaces r's images with placeholders in later requests, and reports whether that is a change.
func (t *Translator) DropImages(r *Request) bool {
	var hashes []uint64
	for _, m := range r.Messages {
		for _, image := range m.Images {
			hashes = append(hashes, maphash.Bytes(t.seed, image.Data))
		}
	}
	return t.markRejected(hashes)
}

// DropNative omits r's signed and encrypted parts from later requests, and reports whether that is a change.
func (t *Translator) DropNative(r *Request) bool {
	var hashes []uint64
	for _, m := range r.Messages {
		if m.Native != nil {
			hashes = append(hashes, maphash.Bytes(t.seed, m.Native))
		}
	}
	return t.markRejected(hashes)
}

// SimplifySchemas moves schemas into their tools' descriptions in later requests: those of the tools that errorMessage
// quotes, or else all. It reports whether that is a change.
func (t *Translator) SimplifySchemas(r *Request, errorMessage string) bool {
	var quoted, allHashes []uint64
	for wireName, m := range r.byWireName {
		allHashes = append(allHashes, m.hash)
		if strings.Contains(errorMessage, "'"+wireName+"'") || strings.Contains(errorMessage, `"`+wireName+`"`) {
			quoted = append(quoted, m.hash)
		}
	}
	return t.markRejected(quoted) || t.markRejected(allHashes)
}

// ResetRejections reverts DropImages, DropNative and SimplifySchemas.
func (t *Translator) ResetRejections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.rejected)
}

func (t *Translator) markRejected(hashes []uint64) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, hash := range hashes {
		changed = changed || !t.rejected[hash]
		t.rejected[hash] = true
	}
	return changed
}

func (t *Translator) isRejected(data []byte) bool {
	return len(t.rejected) > 0 && t.rejected[maphash.Bytes(t.seed, data)]
}
