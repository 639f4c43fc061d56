//go:build realmodel

package realmodel

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestTriageFilesEachErrorOnceAndPostsLinks(t *testing.T) {
	modelURL, e := startModelServer(t), newEnvironment(t)
	if err := os.CopyFS(filepath.Join(e.Dir, "triage"), os.DirFS(testutil.RepoPath("examples", "triage"))); err != nil {
		t.Fatal(err)
	}
	const config = "--config=triage/patchbay.json"
	prompt := e.RunOK("prompt", config, "logs.triage", "repo=acme/shop", "channel=#ops")
	for run := 1; run <= 2; run++ {
		result := e.runTask(modelURL, config, prompt)
		t.Logf("run %d: status %d\n%s%s", run, result.Status, result.Stderr, result.Stdout)
		issues, messages := e.github.Issues(), e.slack.Messages()
		if result.Status != 0 || len(issues) != 2 || len(messages) != run {
			t.Fatalf("run %d left the issues %+v and the messages %+v", run, issues, messages)
		}
		testutil.AssertContains(t, result.Stderr, `"fingerprints": ["`)
		t.Log(messages[run-1].Text)
		for number := range len(issues) {
			testutil.AssertContains(t, messages[run-1].Text, fmt.Sprintf("/acme/shop/issues/%d", number+1))
		}
	}
}
