package files_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestBinaryEditsSearchesAndDeniesProtectedPaths(t *testing.T) {
	u := testutil.NewUser(t)
	u.WriteFile("我的 notes/a.txt", "one\r\n007\r\n")
	u.WriteFile("我的 notes/.env", "KEY=hidden")
	u.WriteFile("outside.txt", "hidden")
	const withFlag = "--with=files '我的 notes'"
	testutil.AssertContains(t, u.RunOK("call", withFlag, "edit_file", "path=a.txt",
		`edits=[{"oldText":"one\n","newText":"uno\n"}]`), "-one", "+uno")
	testutil.AssertContains(t, u.RunOK("call", withFlag, "search_content", "path=.", "pattern=007", "context=1"),
		"a.txt-1-uno\n", "a.txt:2:007", "may contain secrets")
	for _, path := range []string{"path=.env", "path=../outside.txt"} {
		if r := u.Run("call", withFlag, "read_text_file", path); r.Status != 1 {
			t.Errorf("%s: %+v", path, r)
		} else {
			testutil.AssertContains(t, r.Stdout+r.Stderr, "access denied")
		}
	}
}
