package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

type sendFunc = func(context.Context, *script.Call) (json.RawMessage, error)

// newHost returns a host with one server, my-shop, whose calls go to send.
func newHost(send sendFunc) script.Host {
	tools := []hub.Tool{
		{Server: "my-shop", Name: "echo", ReadOnly: true},
		{Server: "my-shop", Name: "get-raw", ReadOnly: true},
		{Server: "my-shop", Name: "write"},
	}
	return script.Host{
		Servers:    []string{"my-shop"},
		ListTools:  func(context.Context, string) ([]hub.Tool, error) { return tools, nil },
		Send:       send,
		ReadResult: func(handle string) (string, bool) { return `[9007199254740993]`, handle == "res_1" },
	}
}

// sendEcho returns the arguments as text or, for get-raw, as the entire result.
func sendEcho(_ context.Context, call *script.Call) (json.RawMessage, error) {
	switch call.Tool.Name {
	case "get-raw":
		return call.Arguments, nil
	case "echo", "write":
		return json.RawMessage(hub.TextResult(string(call.Arguments), false)), nil
	}
	return nil, hub.ErrUnknownTool
}

func runScript(t *testing.T, source string) *script.Result {
	return script.Run(t.Context(), source, script.Options{Host: newHost(sendEcho), Args: []byte(`{"n":2}`)})
}

func assertValues(t *testing.T, expectedBySource map[string]string) {
	t.Helper()
	for source, expected := range expectedBySource {
		if result := runScript(t, source); result.Err != nil || result.Value != expected {
			t.Errorf("%s\nvalue = %q, error = %v; expected %q", source, result.Value, result.Err, expected)
		}
	}
}

func TestRunAcceptsEachEntryForm(t *testing.T) {
	const call = `(await callTool("my-shop.echo", {a: 1})).a`
	expected := map[string]string{}
	for _, form := range []string{
		"return %s", "const a = %s;\na", "%s // comment", "```js\nreturn %s\n```", "\n```\n%s```\n",
		"async function run() { return %s }", "const main = async () => %s", "async () => { return %s }",
		"async function main() { return %s }\nmain();", "async function main() { return %s }\nreturn await main()",
		"// main() is the entry\nasync function main() { return %s }", "(async () => { return %s })()",
		"export default async function () { return %s }", "export async function run() { return %s }",
		"#!/usr/bin/env patchbay script\r\nreturn %s", "\ufeffconst args = %s; args",
		"await new Promise((resolve) => setTimeout(resolve, 1)); %s",
	} {
		expected[fmt.Sprintf(form, call)] = "1"
	}
	assertValues(t, expected)
}

func TestRunCallsExplicitlyInvokedEntryOnce(t *testing.T) {
	result := runScript(
		t, `async function main() { await tools.write({}); console.log("done") } main().catch(console.error)`)
	if result.Err != nil || result.Log != "done" {
		t.Errorf("log = %q, error = %v", result.Log, result.Err)
	}
}

func TestRunResolvesToolNameSpellings(t *testing.T) {
	assertValues(t, map[string]string{
		`tools["my-shop"].echo()`: "{}", `tools.my_shop.echo()`: "{}", `tools["my-shop__echo"]()`: "{}",
		`callTool("echo")`: "{}", `tools.myShop.get_raw({structuredContent: 1})`: "1",
		`Object.keys(tools)`: `["my-shop"]`,
	})
}

func TestRunConvertsResults(t *testing.T) {
	assertValues(t, map[string]string{
		`callTool("get-raw", {structuredContent: {a: 1}, content: [{type: "text", text: "2"}]})`:    `{"a":1}`,
		`typeof await callTool("get-raw", {content: [{type: "text", text: "001"}]})`:                "string",
		`callTool("get-raw", {content: [{type: "text", text: "订单"}, {type: "text", text: "b"}]})`:   "订单\nb",
		`(await callTool("get-raw", {content: [{type: "image", data: "cG5n"}]}))[0].data`:           "cG5n",
		`callTool("get-raw", {isError: true, content: [{type: "text", text: "no"}]}).catch(String)`: "Error: my-shop.get-raw: no",
		`({m: new Map([["a", new Set([1])]]), n: args.n, stored: readResult("res_1")[0] + 1n})`:     `{"m":{"a":[1]},"n":2,"stored":9007199254740994}`,
		`const unused = 1`: "",
	})
}

func TestRunToleratesCommonAssumptionsAboutResults(t *testing.T) {
	const table = `(await tools.echo({columns: ["id", "length"], rows: [[7, 8]]})).rows`
	assertValues(t, map[string]string{
		`JSON.parse(await tools.echo({a: 1})).a`:                                               "1",
		table + `.map((row) => [row.id, row.length, row])`:                                     "[[7,2,[7,8]]]",
		`typeof await callTool("echo", {}, {text: true}) + await tools.echo({}, {text: true})`: "string{}",
		`toCSV([{a: undefined, b: 1}, {a: 2}])`:                                                "a,b\n,1\n2,\n",
	})
}

func TestRunPreservesNumbers(t *testing.T) {
	const numbers = `[9007199254740993,-18446744073709551616,12345678901234567.89,1e400,0.1,9007199254740991,` +
		`"9007199254740993"]`
	parsed := "JSON.parse('" + numbers + "')"
	assertValues(t, map[string]string{
		"(await tools.echo({a: " + parsed + "})).a":                             numbers,
		parsed + ".map((n) => typeof n).join()":                                 "bigint,bigint,object,object,number,number,string",
		"`${" + parsed + "[2]}`":                                                "12345678901234567.89",
		`["1", "9007199254740993"].map(JSON.parse)`:                             "[1,9007199254740993]",
		"JSON.parse('" + numbers + "', (_, value) => value)":                    numbers,
		"structuredClone({a: " + parsed + "}).a":                                numbers,
		"JSON.stringify({a: 2n ** 64n}, null, 1)":                               "{\n \"a\": 18446744073709551616\n}",
		`JSON.stringify([1n], (_, v) => typeof v === "bigint" ? String(v) : v)`: `["1"]`,
	})
}

func TestRunRoundTripsAnyNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?[1-9][0-9]{0,24}(\.[0-9]{0,20}[1-9])?`).Draw(t, "number")
		args := []byte(`{"s":"\\\"` + number + `","n":` + number + `}`)
		result := script.Run(t.Context(), `tools.echo(args)`, script.Options{Host: newHost(sendEcho), Args: args})
		if actual := string(rawjson.Get([]byte(result.Value), "n")); actual != number &&
			!strings.Contains(actual, "e+") {
			t.Fatalf("%s became %s, error = %v", args, result.Value, result.Err)
		}
	})
}

func TestRunReportsErrorWithLine(t *testing.T) {
	for source, expected := range map[string]string{
		"const a = {};\nreturn a.b.c": "line 2: TypeError",
		"```js\nlet a;\na b\n```":     "line 3: SyntaxError",
		"\n\nawait tools.my_shop.missing()": "line 3: Error: unknown tool; its tools: echo, " +
			"get-raw, write",
		"await tools.other.echo()": "SERVER is one of: my-shop",
		"await tools.echo('a')":    "must be one object",
		"\nawait tools.echo({id: 9007199254740993})": "line 2: Error: echo: the Number 9007199254740992 " +
			"exceeds 2^53",
		"\ntoCSV(1)":                  "line 2: ",
		"readResult('res_2')":         `no stored result has the handle "res_2"`,
		"require('fs')":               "a script has no modules",
		"await import('fs')":          "a script has no modules",
		"await new Promise(() => {})": "can never settle",
		"setTimeout(() => { throw new RangeError('late') })": "RangeError: late",
		"throw {code: 7}": `{"code":7}`,
		`callTool("get-raw", {_meta: {"io.patchbay/truncated": true}, content: [{type: "text", text: "a\nlimit"}]})`: "truncated: limit",
	} {
		testutil.AssertContains(t, fmt.Sprint(runScript(t, source).Err), expected)
	}
}

func TestToolResultListsCompletedWritesAfterFailure(t *testing.T) {
	result := runScript(t, `for (let id = 1; id <= 7; id++) await tools.write({id});
		console.log("read", await tools.echo({rows: Array(30).fill([1, "a"])}).then(() => 1n));
		throw new Error("stop")`).ToolResult()
	testutil.AssertContains(t, fmt.Sprint(result.IsError(), result.Text()), "true", "line 3: Error: stop",
		`my-shop.write {"id":5}`, "and 2 more calls of my-shop.write", `echo returned {"rows":[[1,"a"], … 29 more]}`,
		"read 1")
}

func TestToolResultReportsFailureOfUnawaitedCall(t *testing.T) {
	result := runScript(t, `[1].forEach(async () => { await tools.echo(); await tools.my_shop.missing() }); "ok"`)
	testutil.AssertContains(t, result.ToolResult().Text(), "1 of the script's calls failed", "\nok")
}

func TestRunEnforcesLimits(t *testing.T) {
	const timeLimit, memoryLimit = "time limit of 200ms", "memory limit of 16 MB"
	for source, expected := range map[string]string{
		`for (;;) try { for (;;); } catch {}`:                       timeLimit,
		`for (;;) await null`:                                       timeLimit,
		`for (;;) await new Promise((r) => setTimeout(r, 50))`:      timeLimit,
		`/^(a+)+$/.test("a".repeat(60) + "b")`:                      timeLimit,
		`const a = []; for (;;) a.push("x".repeat(1e5) + a.length)`: memoryLimit,
		`let list; for (;;) list = {list}`:                          memoryLimit,
		`let list; for (;;) list = {list}; return 1`:                memoryLimit,
		`new ArrayBuffer(1e9)`:                                      memoryLimit,
		`const s = "x".repeat(1e6); for (;;) tools.echo({s})`:       "limit of",
		`const f = () => f() + 1; f()`:                              "stack overflow",
		`JSON.parse("[".repeat(1e6))`:                               "stack overflow",
		`for (;;) try { await tools.echo() } catch {}`:              "limit of 100 calls",
	} {
		limits := script.Limits{MemoryBytes: 16 << 20, Calls: 100}
		if expected == timeLimit {
			limits.ExecutionTime = 200 * time.Millisecond
		}
		result := script.Run(t.Context(), source, script.Options{Host: newHost(sendEcho), Limits: limits})
		if !strings.Contains(fmt.Sprint(result.Err), expected) {
			t.Errorf("%s\nerror = %v, expected %q", source, result.Err, expected)
		}
	}
}

func TestRunReleasesEngineAfterTimeoutInSlowBuiltins(t *testing.T) {
	semaphore := make(chan struct{}, 1)
	limits := script.Limits{ExecutionTime: 200 * time.Millisecond}
	const source = `const text = "x".repeat(3e7); for (;;) text.includes("y")`
	result := script.Run(t.Context(), source, script.Options{Limits: limits, Semaphore: semaphore})
	testutil.AssertContains(t, fmt.Sprint(result.Err), "time limit of 200ms")
	select {
	case semaphore <- struct{}{}:
	case <-time.After(time.Minute):
		t.Fatal("the engine still holds the semaphore")
	}
}

func TestRunRejectsInputOfUninterruptibleBuiltins(t *testing.T) {
	for source, expected := range map[string]string{
		"\nArray(2 ** 32 - 1).includes(1)":                     "line 2: RangeError: the array length 4294967295",
		"const byID = []; byID[4e9] = 1; byID.forEach(String)": "the array length 4000000001",
		"[].concat(Array(2 ** 32 - 1))":                        "the array length",
		"[].indexOf.call({length: 2 ** 53}, 1)":                "the array length",
		`"a".repeat(1e7).indexOf("a".repeat(1e6) + "b")`:       "a search for 1000001 characters",
	} {
		testutil.AssertContains(t, fmt.Sprint(runScript(t, source).Err), expected)
	}
}

func TestToCSVKeepsTrailingZeros(t *testing.T) {
	const table = `const table = JSON.parse('{"columns":["id","price"],"rows":[[2,1.10],[3,2.00],[4,0.25]]}');`
	assertValues(t, map[string]string{
		table + `toCSV(table)`: "id,price\n2,1.10\n3,2.00\n4,0.25\n",
		table + `toCSV(table.rows.map(([id, price]) => ({price, id})))`: "price,id\n1.10,2\n2.00,3\n0.25,4\n",
		table + `table.rows[0][1] === 1.1`:                              "true",
		`toCSV(await callTool("get-raw", {content: [{type: "text", text: '[{"a":-0.50,"b":0.000000010}]'}]}))`: "" +
			"a,b\n-0.50,0.000000010\n",
	})
}

func TestRunLimitsConcurrentCalls(t *testing.T) {
	var runningCount atomic.Int32
	var limitReached sync.WaitGroup
	limitReached.Add(16)
	host := newHost(func(ctx context.Context, call *script.Call) (json.RawMessage, error) {
		defer runningCount.Add(-1)
		if count := runningCount.Add(1); count > 16 {
			t.Errorf("%d calls are running", count)
		}
		if call.Number <= 16 {
			limitReached.Done()
			limitReached.Wait()
		}
		return sendEcho(ctx, call)
	})
	const source = `(await Promise.all(Array.from({length: 200}, (_, i) => tools.echo({i})))).every((r, i) => r.i ` +
		`=== i)`
	if result := script.Run(t.Context(), source, script.Options{Host: host}); result.Value != "true" {
		t.Errorf("value = %s, error = %v", result.Value, result.Err)
	}
}

func TestRunStartsNoQueuedCallAfterFailure(t *testing.T) {
	var callCount atomic.Int32
	host := newHost(func(context.Context, *script.Call) (json.RawMessage, error) {
		callCount.Add(1)
		return nil, hub.ErrDenied
	})
	result := script.Run(t.Context(), `Promise.all(Array.from({length: 99}, () => tools.write()))`,
		script.Options{Host: host})
	if result.Err == nil || callCount.Load() != 16 {
		t.Errorf("%d calls ran, error = %v; expected 16 and an error", callCount.Load(), result.Err)
	}
}

func TestRunCancelsCallsWithContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	host := newHost(func(ctx context.Context, _ *script.Call) (json.RawMessage, error) {
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	result := script.Run(ctx, `try { await tools.write({id: 1}) } catch { for (;;); }`, script.Options{Host: host})
	if !errors.Is(result.Err, context.Canceled) {
		t.Errorf("error = %v", result.Err)
	}
	testutil.AssertContains(t, result.Calls.DescribeWrites(), "may or may not have taken effect:\n  my-shop.write")
}

func TestApproveAppliesAnswerToConcurrentCalls(t *testing.T) {
	for answer, expected := range map[script.Answer]string{
		script.ApproveOnce: "5 prompts, 5 ran", script.ApproveForScript: "1 prompts, 5 ran",
		script.Decline: "1 prompts, 0 ran",
	} {
		var allStarted sync.WaitGroup
		allStarted.Add(5)
		promptCount := 0
		host := newHost(func(ctx context.Context, call *script.Call) (json.RawMessage, error) {
			allStarted.Done()
			allStarted.Wait()
			isApproved, _ := call.Approve(ctx, hub.Approval{Tool: "write"},
				func(context.Context) (script.Answer, error) {
					promptCount++
					return answer, nil
				})
			if !isApproved {
				return nil, hub.ErrDeclined
			}
			return sendEcho(ctx, call)
		})
		const source = `(await Promise.allSettled([1, 2, 3, 4, 5].map(() => tools.write()))).filter((r) => ` +
			`r.value).length`
		result := script.Run(t.Context(), source, script.Options{Host: host})
		if actual := fmt.Sprintf("%d prompts, %s ran", promptCount, result.Value); actual != expected {
			t.Errorf("answer %d: %s, expected %s", answer, actual, expected)
		}
	}
}

func TestToCSVFormatsEachTableShape(t *testing.T) {
	assertValues(t, map[string]string{
		`toCSV([{id: 2n ** 53n + 1n, name: '张,"三"'}, {note: "a\nb", id: null}])`: "id,name,note\n9007199254740993,\"张,\"\"三\"\"\",\n,,\"a\nb\"\n",
		`toCSV({columns: ["a", "b"], rows: [[1, {c: true}]]})`:                   "a,b\n1,\"{\"\"c\"\":true}\"\n",
		`toCSV([[1, 2]], ["a", "b"]) + toCSV([{a: 3, b: 4}], {header: false})`:   "a,b\n1,2\n3,4\n",
		`toCSV([["=1+1", "@a", "-1.50", "-", -2], [""]], {delimiter: ";"})`:      "'=1+1;'@a;-1.50;-;-2\n\"\"\n",
		`toCSV([["=1+1"]], {escapeFormulas: false})`:                             "=1+1\n",
	})
}

func TestParseCSVReadsCommonVariants(t *testing.T) {
	const expected = `[{"id":"001","名":"a,b"},{"id":"2","名":""}]`
	expectedBySource := map[string]string{
		`parseCSV("a,a,\n1,2,3")`:          `[{"a":"1","a_2":"2","column_3":"3"}]`,
		`parseCSV("1,2", {header: false})`: `[["1","2"]]`,
		`parseCSV("")`:                     `[]`,
	}
	for _, content := range []string{
		"id,名\n001,\"a,b\"\n2,\n", "\ufeffid, 名\r\n001,\"a,b\",\r\n\r\n2", "id;名\r001;a,b\r2;", "id\t名\n001\ta,b\n2\t",
		"sep=|\r\nid|名\r\n001|a,b\r\n2|",
	} {
		expectedBySource[fmt.Sprintf("parseCSV(%s)", rawjson.Quote(content))] = expected
	}
	assertValues(t, expectedBySource)
	testutil.AssertContains(t, fmt.Sprint(runScript(t, `parseCSV("a,b\n1,2\n3,4\n5,6,7")`).Err), "line 4 has 3 fields")
	result := runScript(t, `parseCSV("item,count\na,1\nb,2\nTotal,3").length`)
	testutil.AssertContains(t, result.Log+" "+result.Value, "line 4 is a row of totals, and was skipped 2")
}
