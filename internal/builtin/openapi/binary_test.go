package openapi

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCallCommandSendsExactArgumentsAndWarnsOfSkippedOperations(t *testing.T) {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "KEY="+apiKey)
	var lastRequest requestRecorder
	descriptionPath := testutil.RepoPath("internal/builtin/openapi/testdata/shop.yaml")
	server := "openapi '" + descriptionPath + "' --header 'X-Key: ${KEY}' --base-url " + startAPI(t, lastRequest.record)
	result := user.Run("call", "--with", server, "getUser", "id=001", "id_query=9223372036854775807")
	testutil.AssertContains(t, lastRequest.take(), "GET /users/001?id=9223372036854775807 ", "X-Key: "+apiKey)
	testutil.AssertContains(t, result.Stderr, "skipped broken")
}
