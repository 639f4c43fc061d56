package files_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (f *fixture) callAsScript(tool string, a args) (result *mcp.CallToolResult, text string) {
	f.t.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: a, Meta: mcp.Meta{"io.patchbay/caller": "script"}}
	result, err := f.session.CallTool(f.t.Context(), params)
	assertNoError(f.t, err)
	return result, result.Content[0].(*mcp.TextContent).Text
}

func TestScriptGetsWholeFileUnlessLimitIsSet(t *testing.T) {
	content := strings.Repeat("a line of text\n", 100_000)
	f := newFixture(t, tree{"big": content, "gbk": "\xc4\xe3"})
	result, text := f.callAsScript("read_text_file", args{"path": "big"})
	if text != content || result.Meta["io.patchbay/truncated"] != nil {
		t.Errorf("got %d of %d bytes, with _meta %v", len(text), len(content), result.Meta)
	}
	if _, text := f.callAsScript("read_text_file", args{"path": "big", "head": 50_000}); text != content[:750_000] {
		t.Errorf("head=50000 returned %d bytes", len(text))
	}
	if result, text := f.callAsScript("read_text_file", args{"path": "gbk"}); !result.IsError {
		t.Errorf("invalid UTF-8 was returned as %q", text)
	}

	f.startServer(f.root, "--max-bytes", "200000")
	for tool, arguments := range map[string]args{
		"read_text_file":      {"path": "big"},
		"read_multiple_files": {"paths": []string{"big"}},
		"search_content":      {"path": "big", "pattern": "line"},
	} {
		if result, _ := f.callAsScript(tool, arguments); result.Meta["io.patchbay/truncated"] != true {
			t.Errorf("%s: the result is not marked as truncated", tool)
		}
	}
}
