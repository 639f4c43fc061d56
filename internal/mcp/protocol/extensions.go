package protocol

import (
	"cmp"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The identifiers of the official extensions, as keys of capabilities.extensions.
const (
	ExtensionTasks  = "io.modelcontextprotocol/tasks"
	ExtensionApps   = "io.modelcontextprotocol/ui"
	ExtensionSkills = "io.modelcontextprotocol/skills"
)

// HasExtension reports whether capabilities declares extension.
func HasExtension(capabilities []byte, extension string) bool {
	return rawjson.IsObject(rawjson.Get(capabilities, "extensions", extension))
}

// WithExtension returns capabilities with settings for extension.
func WithExtension(capabilities []byte, extension string, settings []byte) []byte {
	extensions := rawjson.Set(rawjson.Get(capabilities, "extensions"), extension, settings)
	return rawjson.Set(capabilities, "extensions", extensions)
}

// SupportsElicitation reports whether a client with capabilities supports mode, which is "form" or "url".
// An elicitation capability that names no mode supports only forms.
func SupportsElicitation(capabilities []byte, mode string) bool {
	modes := rawjson.Get(capabilities, "elicitation")
	return modes != nil && (rawjson.Get(modes, mode) != nil || mode == "form" && rawjson.Get(modes, "url") == nil)
}

// ElicitationMode returns the mode of the elicitation request with params.
func ElicitationMode(params []byte) string {
	return cmp.Or(rawjson.String(rawjson.Get(params, "mode")), "form")
}
