package results

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// generateRecords returns n records from generate, with the one at index at replaced by outlier.
func generateRecords(n, at int, generate func(int) string, outlier string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = generate(i)
	}
	lines[at] = outlier
	return lines
}

func spellDigits(i int) string {
	return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(i))
}

func TestPreviewShowsSingleErrorAtAnyPosition(t *testing.T) {
	const message = "payment gateway refused order 7741"
	formatLine := func(i int) string {
		return fmt.Sprintf("2030-01-02 10:00:%02d INFO served /item/%d, 0 errors", i%60, i)
	}
	formatRetryLine := func(i int) string { return "retry failed for user " + spellDigits(i) + " with error: busy" }
	record := func(i int) string {
		return fmt.Sprintf(`{"level":"info","msg":"served %s","error":null}`, spellDigits(i))
	}
	errorLine, errorRecord := "2030-01-02 10:00:00 ERROR "+message, `{"level":"error","msg":"`+message+`"}`
	for _, at := range []int{0, 1234, 2999} {
		lines, items := generateRecords(3000, at, formatLine, errorLine), generateRecords(3000, at, record, errorRecord)
		array := `{"total":3000,"items":[` + strings.Join(items, ",") + `]}`
		indentedJSON, _ := json.MarshalIndent(json.RawMessage(array), "", "  ")
		for name, text := range map[string]string{
			"lines":           strings.Join(lines, "\n"),
			"CRLF":            strings.Join(lines, "\r\n"),
			"one line":        strings.Join(lines, " "),
			"noise":           strings.Join(generateRecords(3000, at, formatRetryLine, errorLine), "\n"),
			"in a string":     `{"log":` + string(rawjson.Quote(strings.Join(lines, "\n"))) + `}`,
			"strings":         string(rawjson.Marshal(lines)),
			"JSON lines":      strings.Join(items, "\n"),
			"array":           array,
			"indented":        string(indentedJSON),
			"JSON after text": "Found these: " + array,
		} {
			preview := Preview(text, "res_x", 5700)
			_, errors, _ := strings.Cut(preview, "look like errors")
			errors, _, _ = strings.Cut(errors, "--- head")
			if !strings.Contains(errors, message) || len(rawjson.Quote(preview)) > 5702 {
				t.Errorf("%s, at %d: %d bytes:\n%s", name, at, len(preview), preview)
			}
		}
	}
}

func TestPreviewListsRareErrorsFirst(t *testing.T) {
	formatTimeout := func(i int) string { return fmt.Sprintf("ERROR timeout after %d ms", i) }
	preview := Preview(strings.Join(generateRecords(5000, 2500, formatTimeout, "ERROR disk is full"), "\n"),
		"res_x", 5700)
	testutil.AssertContains(t, preview, "errors: 5000 ---\nline 2501: ERROR disk is full\nline 1 (and 4998 like it): ERROR timeout after 0 ms\n")
}

func TestPreviewShowsAllOfFewErrors(t *testing.T) {
	filler := strings.Repeat("fine\n", 5000)
	preview := Preview(filler+"ERROR order 1\n"+filler+"ERROR order 2\n"+filler, "res_x", 5700)
	testutil.AssertContains(t, preview, "line 5001: ERROR order 1\nline 10002: ERROR order 2\n",
		"75028 bytes of text in 15002 lines", "handle res_x")
}

func TestPreviewOfJSONShowsStructureAndFirstItems(t *testing.T) {
	item := `{"id":12345678901234567890,"tags":["a"],"open":true}`
	preview := Preview(`{"next":null,"items":[`+strings.Repeat(item+",", 999)+item+`]}`, "res_x", 5700)
	testutil.AssertContains(t, preview, item, "no line looks like an error",
		`{"next": null, "items": [1000 items, the first: {"id": number, "tags": [1 item, the first: string], "open": boolean}]}`)
}

func generateText(t *rapid.T) string {
	fragment := rapid.SampledFrom([]string{"a", "word ", "\n", "\r\n", "日志", "\x00", "<", `"`, "ERROR x", "😀", `\n`,
		"{}"})
	return strings.Join(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(fragment.Draw(t, "piece"), rapid.IntRange(1, 800).Draw(t, "times"))
	}), 1, 12).Draw(t, "pieces"), "")
}

func TestPreviewFitsInBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, budget := generateText(t), rapid.IntRange(1000, 6000).Draw(t, "budget")
		if rapid.Bool().Draw(t, "as JSON") {
			text = string(rawjson.Marshal(map[string]any{text: []string{text}}))
		}
		if encoded, _ := json.Marshal(Preview(text, "res_x", budget)); len(encoded)-2 > budget {
			t.Fatalf("%d bytes: %s", len(encoded), encoded)
		}
	})
}
