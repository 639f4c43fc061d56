package patchbay_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay"
)

func TestForFileChangesCoversOnlyFileToolsOfThatServer(t *testing.T) {
	f := newApprovalFixture(t, patchbay.ForFileChanges)
	f.send(f.startConversation(), buildTurn("a.edit_file"), buildTurn("a.write_file"), buildTurn("a.drop"),
		buildTurn("a.add"), buildTurn("b.write_file"))
	f.assertHistory("a.edit_file a.drop a.add b.write_file", "a.edit_file a.write_file")
}

func TestForServerDoesNotCoverFileChanges(t *testing.T) {
	f := newApprovalFixture(t, patchbay.ForServer)
	f.send(f.startConversation(), buildTurn("a.edit_file"), buildTurn("a.write_file"))
	f.assertHistory("a.edit_file a.write_file", "a.edit_file")
}
