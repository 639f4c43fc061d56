package openapi

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestNewRejectsOversizedYAMLSequence(t *testing.T) {
	source := "openapi: 3.1.0\nx-list:\n" + strings.Repeat("- 1\n", 500_001)
	assertNewFails(t, "line 2: a YAML value that is not a block mapping is limited to 2 MB",
		writeDescription(t, source))
}

func TestNewNamesArtifactsOfPastedText(t *testing.T) {
	const validSpec = "openapi: 3.1.0\npaths:\n  /a:\n    get: {}\n"
	for content, expected := range map[string]string{
		"```yaml\n" + validSpec + "```\n":                   "line 1 is a Markdown code fence",
		"Here it is:\n\n```json\n{}\n```\n":                 "line 3 is a Markdown code fence",
		strings.ReplaceAll(validSpec, "  ", "\u00a0\u00a0"): "line 3 has a no-break",
		strings.ReplaceAll(validSpec, ": ", ":\u00a0"):      "line 1 has a no-break",
		validSpec + "\u00a0 /b:\n    get: {}\n":             "line 5 has a no-break",
		"{\n\u00a0\"openapi\": \"3.1.0\"}":                  "line 2 has a no-break",
	} {
		assertNewFails(t, expected, writeDescription(t, content))
	}
	path := writeDescription(t, validSpec+"info:\n  description: |\n    \u00a0text\n")
	testutil.AssertContains(t, startServer(t, path).InitializeResult().Instructions, "text")
}
