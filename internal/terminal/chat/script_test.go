//go:build unix

package chat_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestApprovalForScriptEndsWithScript(t *testing.T) {
	shop := startShopServer(t)
	model := modeltest.NewServer(t,
		modeltest.CallTurn("run_script", `{"code":"for (const n of [1, 2, 3]) await tools.shop.order({n})"}`),
		modeltest.CallTurn("run_script", `{"code":"await tools.shop.order({n: 4})"}`), modeltest.TextTurn("finished"))
	term := openEmulatedTerminal(t, testutil.NewUser(t), 80, model.Flags("chat", "--with", shop.spec)...)
	term.sendKeys("buy" + enter)
	waitForText(t, term, "n: 1 Allow shop.order?", "[t] this script")
	term.sendKeys("t" + enter)
	waitForText(t, term, "n: 4 Allow shop.order?")
	term.sendKeys("n" + enter)
	waitForText(t, term, "finished")
	if orders := shop.listOrders(); len(orders) != 3 {
		t.Errorf("orders = %q, expected 3", orders)
	}
}
