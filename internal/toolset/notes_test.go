package toolset_test

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
)

func TestShrinkStoresDataWithoutNotesAndPreviewsBoth(t *testing.T) {
	store := results.InMemory()
	tools := toolset.New(generateTools(1), toolset.Options{Store: store})
	data := "[" + strings.Repeat("1,", 20_000) + "2]"
	preview := hub.Result(tools.Shrink("owner", []byte(`{"content":[{"type":"text","text":"`+data+`"},`+
		`{"type":"text","text":"next page","_meta":{"io.patchbay/note":true}}]}`))).Text()
	testutil.AssertContains(t, preview, "next page")
	if stored, _ := store.Get("owner", findHandles(preview)[0]); stored != data {
		t.Errorf("stored %d bytes, expected the %d bytes of the data", len(stored), len(data))
	}
}
