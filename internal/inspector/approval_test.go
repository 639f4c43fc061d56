package inspector

import (
	"slices"
	"testing"

	"github.com/patchbay-mcp/patchbay"
)

func TestServerChoiceIsOfferedOnlyForNonDestructiveCallsOfOneServer(t *testing.T) {
	add := patchbay.Approval{Server: "shop", Tool: "add"}
	purge := patchbay.Approval{Server: "shop", Tool: "purge", Destructive: true}
	for _, c := range []struct {
		approvals []patchbay.Approval
		expected  bool
	}{
		{[]patchbay.Approval{add}, true},
		{[]patchbay.Approval{add, add}, true},
		{[]patchbay.Approval{purge}, false},
		{[]patchbay.Approval{add, purge}, false},
		{[]patchbay.Approval{add, {Server: "mail", Tool: "add"}}, false},
	} {
		isOffered := slices.ContainsFunc(approver{}.listChoices(c.approvals), func(offered choice) bool {
			return offered.consent == patchbay.ForServer
		})
		if isOffered != c.expected {
			t.Errorf("%+v: offered is %t, expected %t", c.approvals, isOffered, c.expected)
		}
	}
}
