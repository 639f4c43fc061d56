package patchbay_test

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestRunExits4WhenLastWriteFailedOrRequiredCallIsMissing(t *testing.T) {
	t.Parallel()
	write := modeltest.CallTurn("files__write_file", `{"path":"a.txt","content":"x"}`)
	failedWrite := modeltest.CallTurn("files__write_file", `{"path":"/nonexistent/a.txt","content":"x"}`)
	failedRead := modeltest.CallTurn("files__read_text_file", `{"path":"missing.txt"}`)
	order := modeltest.CallTurn("shop__order", "{}")
	for name, test := range map[string]struct {
		turns          []modeltest.Turn
		flags          string
		expectedStatus int
		expectedStderr string
	}{
		"failed write":         {[]modeltest.Turn{write, failedWrite}, "--yes", 4, "last write on files"},
		"corrected write":      {[]modeltest.Turn{failedWrite, write}, "--yes", 0, ""},
		"other server's write": {[]modeltest.Turn{failedWrite, order}, "--yes", 4, "last write on files"},
		"failed read":          {[]modeltest.Turn{write, failedRead}, "--yes", 0, ""},
		"unapproved wins":      {[]modeltest.Turn{failedWrite, order}, "--allow files.*", 3, "--allow shop.order"},
		"required call":        {[]modeltest.Turn{write}, "--yes --require files.write_*", 0, ""},
		"required call failed": {[]modeltest.Turn{failedRead}, "--require files.read_*", 4,
			"matched no successful call"},
		"one of two required": {[]modeltest.Turn{write}, "--yes --require files --require shop", 4, "--require shop"},
		"token budget":        {[]modeltest.Turn{failedRead}, "--max-tokens 1", 1, "raise --max-tokens"},
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.NewServer(t, append(test.turns, modeltest.TextTurn("All done."))...)
			flags := append(strings.Fields(test.flags), "--with", "files .", getShopFlag(), "go")
			assertStatus(t, testutil.NewUser(t).Run(buildRunArgs(model, flags...)...), test.expectedStatus,
				test.expectedStderr)
		})
	}
}
