package inspector_test

import (
	"bufio"
	"fmt"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

func TestGatewayTimelineNestsServerCallUnderClientCall(t *testing.T) {
	cmd := testutil.NewUser(t).Command("serve", "--ui", "--with", "demo")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	ui := inspectortest.StartCommand(t, cmd)
	replies := bufio.NewReader(out)
	for id, request := range []string{
		`"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},` +
			`"clientInfo":{"name":"editor","version":"1"}}`,
		`"tools/call","params":{"name":"add","arguments":{"a":2,"b":40}}`,
	} {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id, request)
		if reply, _ := replies.ReadString('\n'); !gjson.Get(reply, "result").Exists() {
			t.Fatalf("expected a JSON-RPC result on stdout, got: %q", reply)
		}
	}

	update := ui.WaitForUpdate(`"chat":false`, `"manage":false`, `"target":"demo"`)
	calls := gjson.Get(update, `timeline.entries.#(name=="tools/call")#`).Array()
	if len(calls) != 2 || !calls[0].Get("client").Bool() || calls[1].Get("parent").Raw != calls[0].Get("id").Raw {
		t.Fatalf("expected the client's call as parent of the server's: %v", calls)
	}
	testutil.AssertContains(t, calls[0].Get("peer").Str, "editor")
	testutil.AssertContains(t, calls[0].Get("subject").Str, `"b":40`)
	testutil.AssertContains(t, ui.SendOK("/api/timeline/"+calls[1].Get("id").Raw+"/resend", "{}"), `"42"`)
	if status, _ := ui.Send("/api/servers/add", `{"spec":"demo","name":"more"}`); status == http.StatusOK {
		t.Error("a server was added to a gateway")
	}
}
