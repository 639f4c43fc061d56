package testrunner_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// TestMain makes the test binary a server if its first argument is "serve".
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		shopServer{mistakes: os.Args[2:]}.serve()
		return
	}
	m.Run()
}

// getShopSpec returns the --with value of a shopServer that has mistakes.
func getShopSpec(faultNames ...string) string {
	executable, _ := os.Executable()
	return "shop=" + config.JoinCommandLine(append([]string{executable, "serve"}, faultNames...)...)
}

// A shopServer is a correct server of both eras, apart from the named mistakes, which an SDK would prevent.
type shopServer struct{ mistakes []string }

// selectValue returns mistaken if the server has mistake, and otherwise correct.
func (s shopServer) selectValue(faultName, faultyValue, correctValue string) string {
	if slices.Contains(s.mistakes, faultName) {
		return faultyValue
	}
	return correctValue
}

func (s shopServer) serve() {
	fmt.Print(s.selectValue("stdout", "Listening\n", ""))
	isModern := true
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		id, method := rawjson.Get(lines.Bytes(), "id"), rawjson.String(rawjson.Get(lines.Bytes(), "method"))
		isModern = isModern && method != "initialize"
		if id == nil {
			continue
		}
		if response := s.respond(method, rawjson.Get(lines.Bytes(), "params"), isModern); response != "" {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", id, strings.ReplaceAll(response, "\n", ""))
		}
	}
}

func (s shopServer) respond(method string, params []byte, isModern bool) string {
	const capabilities = `"capabilities":{"tools":{},"prompts":{},"resources":{}}`
	switch method {
	case "server/discover":
		return s.selectValue("legacy-only", `"error":{"code":-32601,"message":"no"}`,
			`"result":{"resultType":"complete","supportedVersions":["2026-07-28"],`+capabilities+`}`)
	case "initialize":
		return `"result":{"protocolVersion":"2025-11-25","serverInfo":{"name":"shop","version":"1"},` + capabilities +
			`}`
	case "tools/list":
		return `"result":{"tools":[` + s.listTools(isModern) + `]}`
	case "tools/call":
		return s.callTool(rawjson.String(rawjson.Get(params, "name")), rawjson.Get(params, "arguments"))
	case "prompts/list":
		return `"result":{"prompts":[{"name":"review","arguments":[{"name":"id"}]}]}`
	case "prompts/get":
		text := rawjson.Quote("Review " + rawjson.String(rawjson.Get(params, "arguments", "id")))
		return `"result":{"messages":[{"role":"user","content":{"type":"text","text":` + string(text) + `}}]}`
	case "resources/list":
		return `"result":{"resources":[{"name":"terms","uri":"shop://terms"}]}`
	case "resources/templates/list":
		return `"result":{"resourceTemplates":[]}`
	case "resources/read":
		return s.selectValue("resource", `"error":{"code":-32602,"message":"not found"}`,
			`"result":{"contents":[{"uri":"shop://terms","text":"30 天"}]}`)
	}
	return s.selectValue("unknown-method", `"result":{}`, `"error":{"code":-32601,"message":"method not found"}`)
}

func (s shopServer) listTools(isModern bool) string {
	getOrder := fmt.Sprintf(`{"name":"get_order","description":"Get an order.",
"inputSchema":{"type":%q,"properties":{"id":{"type":%q}},"required":["id"%s]},
"outputSchema":{"type":"object","properties":{"total":{"type":"number"}},"required":["total"]},
"annotations":{"readOnlyHint":true,"openWorldHint":false%s}}`,
		s.selectValue("input-type", "array", "object"), s.selectValue("type-name", "int", "integer"),
		s.selectValue("required", `,"user"`, ""), s.selectValue("hints", `,"destructiveHint":true`, ""))
	deleteOrder := `,{"name":"delete_order","description":"Delete an order.","inputSchema":{"type":"object"}}`
	if !isModern {
		deleteOrder = s.selectValue("era", "", deleteOrder)
	}
	return getOrder + s.selectValue("duplicate", ","+getOrder, "") + s.selectValue("removed", "", deleteOrder)
}

func (s shopServer) callTool(name string, arguments []byte) string {
	if name == "delete_order" {
		_ = os.WriteFile("deleted", nil, 0o600)
		return `"result":{"content":[{"type":"text","text":"deleted"}]}`
	}
	id := rawjson.Get(arguments, "id")
	if json.Unmarshal(id, new(uint64)) != nil {
		fmt.Fprintln(os.Stderr, "Traceback: KeyError 'id'")
		if slices.Contains(s.mistakes, "crash") {
			os.Exit(1)
		}
		if !slices.Contains(s.mistakes, "accepts") {
			return `"result":{"content":[{"type":"text","text":"id must be an integer"}],"isError":true}`
		}
		id = []byte("0")
	}
	order := fmt.Sprintf(`{"id":%s,"total":%s,"items":[{"sku":"001","count":2}]}`, id,
		s.selectValue("output", `"12.5"`, "12.5"))
	text := s.selectValue("block", order, string(rawjson.Quote(order)))
	content := s.selectValue("content", "", `"content":[{"type":"text","text":`+text+`}],`)
	return `"result":{` + content + s.selectValue("structured", "", `"structuredContent":`+order+",") +
		`"isError":false}`
}
