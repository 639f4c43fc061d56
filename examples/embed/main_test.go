package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestExampleCallsToolAndPrintsAnswer(t *testing.T) {
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if r.Step == 0 {
			return modeltest.CallTurn("demo__add", `{"a":1234,"b":4321}`)
		}
		return modeltest.TextTurn("It is " + r.Last().Text)
	})
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "DEEPSEEK_API_KEY=made-up", "DEEPSEEK_BASE_URL="+model.URL)
	got := user.RunCommand(user.NewProcess(testutil.Build(t, "./examples/embed")))
	testutil.AssertContains(t, got.Stdout+got.Stderr, "It is 5555")
}

func TestExampleHasAtMost30Lines(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if lines := bytes.Count(source, []byte("\n")); err != nil || lines > 30 {
		t.Errorf("%d lines, %v", lines, err)
	}
}
