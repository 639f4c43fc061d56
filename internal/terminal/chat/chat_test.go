//go:build unix

package chat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

func TestCallApprovalInterruptAndResume(t *testing.T) { runChatScenario(t, openEmulatedTerminal) }

// runChatScenario exercises a call, an approval, two interrupts and a resume.
func runChatScenario(t *testing.T, open openTerminalFunc) {
	note := strings.Repeat("请在周五之前送到，", 12) + "谢谢"
	var long strings.Builder
	for i := range 40 {
		fmt.Fprintf(&long, "%d. 第%d项：库存**充足**，可以发货，不必担心数量不够。\n", i+1, i+1)
	}
	for _, columns := range []int{80, 40} {
		t.Run(fmt.Sprint(columns), func(t *testing.T) {
			shop, user := startShopServer(t), testutil.NewUser(t)
			model := modeltest.NewServer(t,
				modeltest.CallTurn("demo__add", `{"a":17,"b":25}`),
				modeltest.Turn{Text: "结果是 **42**。\n\n" + long.String(), Usage: llm.Usage{Input: 9000, Cached: 800}},
				modeltest.CallTurn("shop__order", `{"item":"茶叶","note":"`+note+`"}`), modeltest.TextTurn("已经下单。"),
				modeltest.HangingTurn("从前有座山"), modeltest.CallTurn("shop__count", `{}`), modeltest.TextTurn("还在。"),
				modeltest.TextTurn("记得。"))
			flags := model.Flags("chat", "--with", "demo", "--with", shop.spec)

			term := open(t, user, columns, flags...)
			term.sendKeys("十七加二十五是多少？" + enter)
			waitForText(t, term, "> 十七加二十五是多少？", "✓ demo.add a=17 b=25 (", "结果是 42。", "第40项", "(800 cached)")
			term.sendKeys("买茶叶" + enter)
			waitForText(t, term, "Allow shop.order?", "[y] once", "[c] this conversation", "[a] always")
			testutil.AssertContains(t, strings.ReplaceAll(removeWhitespace(term.captureScreen()), "↪", ""), note)
			if len(shop.listOrders()) > 0 {
				t.Fatal("the tool ran before it was approved")
			}
			term.sendKeys("y" + enter)
			waitForText(t, term, "✓ shop.order", "已经下单。")
			term.sendKeys("讲个故事" + enter)
			waitForText(t, term, "从前有座山")
			term.sendKeys(esc)
			waitForText(t, term, "从前有座山 Stopped.")
			term.sendKeys("盘点" + enter)
			waitForText(t, term, "shop.count 40% 货架")
			term.sendKeys(esc)
			waitForText(t, term, "may have taken effect) Stopped.")
			term.sendKeys("还在吗" + enter)
			waitForText(t, term, "还在。")
			term.sendKeys(ctrlD)
			if status := term.waitForExit(); status != 0 {
				t.Errorf("status %d", status)
			}
			// The scrollback contains each line once, and no transient output.
			output := term.captureScreen()
			testutil.AssertContains(t, removeWhitespace(output),
				removeWhitespace(strings.ReplaceAll(long.String(), "*", "")))
			testutil.AssertNotContains(t, output, "Esc stops", "thinking", "writing", "[y] once")
			if strings.Count(output, "第1项") != 1 || len(shop.listOrders()) != 1 {
				t.Errorf("orders %q, and the screen:\n%s", shop.listOrders(), output)
			}

			term = open(t, user, columns, append(flags, "--continue")...)
			waitForText(t, term, "Resumed", "结果是 42。", "✓ shop.order", "> 讲个故事 Stopped.", "还在。")
			term.sendKeys(up + "？" + enter)
			waitForText(t, term, "> 还在吗？", "记得。")
			if last := model.Requests()[7]; last.Messages[0].Text != "十七加二十五是多少？" || last.Last().Text != "还在吗？" {
				t.Errorf("the model got %+v", last.Messages)
			}
		})
	}
}

func TestApprovalAppliesToChosenScope(t *testing.T) {
	shop, user := startShopServer(t), testutil.NewUser(t)
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if r.Last().Role == llm.RoleUser {
			return modeltest.CallTurn("shop__order", `{"n":`+r.Last().Text+`}`)
		}
		return modeltest.TextTurn(fmt.Sprint("answer ", r.Step/2+1))
	})
	term := openEmulatedTerminal(t, user, 80, model.Flags("chat", "--with", shop.spec)...)
	for i, answer := range []string{"n", "ｙ", "c", "", "/new", "a"} {
		if answer == "/new" {
			term.sendKeys("/new" + enter)
			answer = "no"
		}
		term.sendKeys(fmt.Sprint(i+1) + enter)
		if answer != "" {
			waitForText(t, term, fmt.Sprint("n: ", i+1, " Allow shop.order?"))
			term.sendKeys(answer + enter)
		}
		waitForText(t, term, fmt.Sprint("answer ", i+1))
	}
	user.RunOK(model.Flags("run", "--with", shop.spec, "7")...)
	expected := []string{`{"n":2}`, `{"n":3}`, `{"n":4}`, `{"n":6}`, `{"n":7}`}
	if !slices.Equal(shop.listOrders(), expected) {
		t.Errorf("got orders %q, expected %q", shop.listOrders(), expected)
	}
	saved, _ := os.ReadFile(filepath.Join(user.Home, "patchbay", "patchbay.json"))
	testutil.AssertContains(t, removeWhitespace(string(saved)), `{"allow":"shop.order"}`)
}

func TestTypeaheadDoesNotAnswerApprovalPrompt(t *testing.T) {
	shop, release := startShopServer(t), make(chan struct{})
	turn := modeltest.CallTurn("shop__order", `{}`)
	turn.Wait = release
	model := modeltest.NewServer(t, turn, modeltest.TextTurn("one"), modeltest.TextTurn("two"))
	term := openEmulatedTerminal(t, testutil.NewUser(t), 80, model.Flags("chat", "--with", shop.spec)...)
	term.sendKeys("buy" + enter + "y" + enter + "alwa")
	waitForText(t, term, "next: y > alwa")
	close(release)
	waitForText(t, term, "Allow shop.order?")
	term.sendKeys("n" + enter)
	waitForText(t, term, "(declined) one > y two > alwa")
	if len(shop.listOrders()) > 0 {
		t.Error("the order was placed")
	}
}

func TestElicitationIsShownAsForm(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.CallTurn("shop__deliver", `{}`), modeltest.TextTurn("sent"))
	term := openEmulatedTerminal(t, testutil.NewUser(t), 40, model.Flags("chat", "--with", startShopServer(t).spec)...)
	term.sendKeys("deliver" + enter)
	for _, step := range [][2]string{
		{`Where to?\u001b[2J 1. 北京 2. 上海 city: >`, "2"}, {"optional): >", "high"},
		{"0.5 floor (integer, optional): >", "12"}, {"[e]dit: >", ""},
	} {
		waitForText(t, term, step[0])
		term.sendKeys(step[1] + enter)
	}
	waitForText(t, term, "sent")
	testutil.AssertContains(t, model.Requests()[1].Last().Text, `"accept"`, `"city":"上海"`, `"floor":12`)
}

func TestSlashCommandsListRunPromptsAndSwitchModel(t *testing.T) {
	first, second := modeltest.NewServer(t, modeltest.TextTurn("first")), modeltest.NewServer(t, modeltest.TextTurn("second"))
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "ANTHROPIC_API_KEY=made-up", "ANTHROPIC_BASE_URL="+second.URL)
	term := openEmulatedTerminal(t, user, 80,
		first.Flags("--with", startShopServer(t).spec, "--system", "Be brief.")...)
	term.sendKeys("/help" + enter + "/tools" + enter + "/servers" + enter + "/nothing" + enter + "/model nobody/x" +
		enter)
	waitForText(t, term, "/shop:review item [tone]", "shop.order Does order.", "shop: ready, 3 tools",
		"no command /nothing", "is still compat/test")
	term.sendKeys("/rev")
	waitForText(t, term, "› /shop:review")
	term.sendKeys("\t" + `tone="very dry"` + enter)
	waitForText(t, term, "item: >")
	term.sendKeys("green tea" + enter)
	waitForText(t, term, "first")
	term.sendKeys("/model anthropic/other" + enter + "/var/log is full" + enter)
	waitForText(t, term, "The model is now anthropic/other", "second")
	got := second.Requests()[0]
	if got.Messages[0].Text != "Review green tea, very dry" || got.Last().Text != "/var/log is full" ||
		!strings.Contains(got.System, "Be brief.") {
		t.Errorf("the second model got %+v", got.Request)
	}
	term.sendKeys("/exit" + enter)
	if status := term.waitForExit(); status != 0 {
		t.Errorf("status %d", status)
	}
}

func TestMentionsAttachFilesAndResources(t *testing.T) {
	user, model := testutil.NewUser(t), modeltest.NewServer(t, modeltest.TextTurn("seen"))
	user.WriteFile("日志.txt", "\xff\xfea\x00b\x00c\x00")
	user.WriteFile("my notes/big.log", strings.Repeat("all is well\n", 10_000)+"ERROR at last\n")
	user.WriteFile("dot.png", "\x89PNG\r\n\x1a\n")
	user.WriteFile("gbk.txt", "\xc8\xd5\xd6\xbe")
	user.WriteFile(".env", "KEY=kept-at-home")
	term := openEmulatedTerminal(t, user, 80, model.Flags("chat", "--with", startShopServer(t).spec)...)
	term.sendKeys("@gbk.txt" + enter)
	waitForText(t, term, "save it as UTF-8 > @gbk.txt")
	term.sendKeys("\x15@.env" + enter)
	waitForText(t, term, "[y/N] >")
	term.sendKeys(enter)
	waitForText(t, term, "it may contain credentials > @.env")
	term.sendKeys("\x15" + `看看@日志.txt里的 @"my notes/big.log" @dot.png, @shop:shop://hours. ` +
		`Tell me@example.com, @ann of @types/node` + enter)
	waitForText(t, term, "@types/node is not a file", "seen")
	messages := model.Requests()[0].Messages
	if all := fmt.Sprint(messages); len(all) > 10_000 || len(messages) != 5 || len(messages[3].Images) != 1 {
		t.Errorf("the model got %.10000s", all)
	}
	testutil.AssertContains(t, fmt.Sprint(messages), "\n\nabc", "ERROR at last", "nine to five")
}

func TestEditorHandlesNewlinesPastesAndHistory(t *testing.T) {
	pasted := strings.Repeat("a\tb\n", 20_000)
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		return modeltest.TextTurn(fmt.Sprint("answer ", r.Step))
	})
	term := openEmulatedTerminal(t, testutil.NewUser(t), 40, model.Flags("chat", "--no-save")...)
	for i, c := range [][2]string{
		{"one\ntwo\\" + enter + "three\x1b\rfour", "one\ntwo\nthree\nfour"},
		{"你好世界\x1b[D\x1b[D\x7f们", "你们世界"},
		{"wrong" + ctrlC + "see \x1b[200~" + strings.ReplaceAll(pasted, "\n", "\r\n") + "\x1b[201~!", "see " + pasted +
			"!"},
		{up + up + up, "你们世界"},
	} {
		term.sendKeys(c[0] + enter)
		waitForText(t, term, fmt.Sprint("answer ", i))
		if got := model.Requests()[i].Last().Text; got != c[1] {
			t.Errorf("sent %.100q, expected %.100q", got, c[1])
		}
	}
	waitForText(t, term, "answer 3 > compat/test")
	term.sendKeys(ctrlC)
	waitForText(t, term, "Ctrl-C again")
	term.sendKeys(ctrlC)
	if status := term.waitForExit(); status != 130 || strings.Contains(term.captureScreen(), "--resume") {
		t.Errorf("status %d:\n%s", status, term.captureScreen())
	}
}

func TestNoColorOutputContainsNoEscapeSequences(t *testing.T) {
	user := testutil.NewUser(t)
	model := modeltest.NewServer(t, modeltest.ErrorTurn(400, "bad \x1b]0;title\a"),
		modeltest.TextTurn("**bold** \x1b]0;title\a done"))
	user.Env = append(user.Env, "NO_COLOR=1")
	term := openEmulatedTerminal(t, user, 80, model.Flags("chat", "--with", "demo", "--trace")...)
	term.sendKeys("one" + enter + "two" + enter)
	waitForText(t, term, "tools/list", "bad", "**bold**", "done")
	term.sendKeys(ctrlD)
	term.waitForExit()
	colorOrTitle := regexp.MustCompile("\x1b\\[[0-9;]*[1-9][0-9;]*m|\x1b]0;")
	if found := colorOrTitle.FindString(term.(*emulatedTerminal).raw.String()); found != "" {
		t.Errorf("the terminal got %q", found)
	}
}

func TestConversationIsResumableAfterSignal(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP} {
		user, model := testutil.NewUser(t), modeltest.NewServer(t, modeltest.CallTurn("shop__count", `{}`))
		flags := model.Flags("chat", "--with", startShopServer(t).spec)
		term := openEmulatedTerminal(t, user, 80, flags...)
		term.sendKeys("count" + enter)
		waitForText(t, term, "40%")
		if err := term.(*emulatedTerminal).cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		term.waitForExit()
		waitForText(t, openEmulatedTerminal(t, user, 80, append(flags, "--continue")...),
			"> count ? shop.count (outcome unknown")
	}
}

func TestChatRequiresTerminal(t *testing.T) {
	result := testutil.NewUser(t).Run("chat")
	if result.Status != 2 || !strings.Contains(result.Stderr, "patchbay run") {
		t.Errorf("%+v", result)
	}
}
