package csvtable_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/csvtable"
)

// formatTable parses content, and returns its columns, rows and notes on one line, or the error.
func formatTable(content string, options csvtable.Options) string {
	table, err := csvtable.Parse(content, options)
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, column := range table.Columns {
		parts = append(parts, column.Name+":"+column.Type)
	}
	for row := range table.Rows() {
		parts = append(parts, fmt.Sprint(row))
	}
	return strings.Join(append(parts, table.Notes...), " ")
}

func TestParseReadsEquivalentFilesIdentically(t *testing.T) {
	const cleanCSV = "id,day,total\n001,2026-01-19,1196.50\n002,2026-02-03,-7\n"
	const expected = "id:TEXT day:TEXT total:REAL [001 2026-01-19 1196.5] [002 2026-02-03 -7]"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	for _, content := range []string{
		cleanCSV, replace("\n", "\r\n"), replace("\n", "\r"), replace("\n", ",\n"), replace("\n", "\n,,\n  \n"),
		replace(",", "\t"), replace(",", " , "), replace(",", "|"), "sep=;\n" + replace(",", ";"),
		"```csv\n" + cleanCSV + "```\n", "Sales\n\n" + cleanCSV, "Sales,,\nExported:,today,\n" + cleanCSV,
		cleanCSV + "Total,,1189.50\n", cleanCSV + "合计,,1189.50\n",
		replace(",", ";", ".", ","), replace(",", ";", "1196.50", "1.196,50"), replace("1196.", `"1 196,`, "50", `50"`),
		replace("1196.50", `"$1,196.50"`, "-7", "($7)"), replace("1196.50", "１１９６．５", "-7", "−7"),
		replace("1196.50", "1.1965E+03", "-7", "7-"),
		replace("2026-01-19", "19/01/2026", "2026-02-03", "03/02/2026"),
		replace("2026-01-19", "1/19/2026", "2026-02-03", "2/3/2026"),
		replace("2026-01-19", "2026年1月19日", "2026-02-03", "2026年2月3日"),
	} {
		if actual := formatTable(content, csvtable.Options{}); !strings.HasPrefix(actual, expected) ||
			strings.Count(actual, "[") != 2 {
			t.Errorf("%q\ngot %s", content, actual)
		}
	}
}

func TestParseKeepsValuesExactOrNamesTheAmbiguity(t *testing.T) {
	for content, expected := range map[string]string{
		"n\n9007199254740993\n":         "n:INTEGER [9007199254740993]",
		"n\n9007199254740993\n0.5\n":    "n:TEXT [9007199254740993] [0.5]",
		"n\n12345678901234567890123\n":  "n:TEXT [12345678901234567890123]",
		"n\n0.12345678901234567890\n":   "n:TEXT [0.12345678901234567890]",
		"phone\n+8613800138000\n":       "phone:TEXT [+8613800138000]",
		"ip\n192.168.100.200\n":         "ip:TEXT [192.168.100.200]",
		"price\n$5\n€5\n":               "price:TEXT [$5] [€5]",
		"country,n\nNA,1\nUS,n/a\nUK\n": "country:TEXT n:INTEGER [NA 1] [US <nil>] [UK <nil>]",
		"n\n1\n2\nabout 3\n":            `n:NUMERIC [1] [2] [about 3] column "n" has 1 text values`,
		",a,A\n0,5\" disk,x\n":          `column_1:INTEGER a:TEXT A_3:TEXT [0 5" disk x]`,
		"item,2025,2026\nx,1,2\n":       "item:TEXT 2025:INTEGER 2026:INTEGER [x 1 2]",
		"at\n2026/1/5 9:30\n2026/1/6\n": "[2026-01-05 09:30:00] [2026-01-06]",
		"a;n\nx;1.234\n":                `line 2: the decimal separator of "1.234"`,
		"day\n01/02/2026\n":             "--date-order",
		"a,b\n1,2\n3,4\n5,6,7\n":        "line 4 has 3 fields",
		"a,b\n1,\"2\n3,4\n":             "line 2",
		"x,1,2.5\ny,2,3.5\n":            "add a header row",
		"a,b\n,$\nx,2\ny,4\n":           "second header row",
		"a,b\nkg,m\n1,2\n3,4\n":         "second header row",
		"":                              "no header row",
	} {
		if actual := formatTable(content, csvtable.Options{}); !strings.Contains(actual, expected) {
			t.Errorf("%q\n     got %s\nexpected %s", content, actual, expected)
		}
	}
}

func TestOptionsResolveAmbiguities(t *testing.T) {
	options := csvtable.Options{Decimal: ",", DateOrder: "mdy", TextColumns: []string{"Version"}}
	const expected = "n:INTEGER day:TEXT version:TEXT [1234 2026-01-02 1.10]"
	if actual := formatTable("n;day;version\n1.234;01/02/2026;1.10\n", options); actual != expected {
		t.Errorf("got %s", actual)
	}
}

func TestParsePreservesWhatCSVWriterWrote(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var content strings.Builder
		writer := csv.NewWriter(&content)
		writer.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(r, "delimiter")
		records, expected := [][]string{{"n", "note"}}, "n:INTEGER note:TEXT"
		for range rapid.IntRange(1, 5).Draw(r, "rowCount") {
			n, note := rapid.Int64().Draw(r, "n"), rapid.StringMatching(`x[a,;"\n 世]{0,8}x`).Draw(r, "note")
			records = append(records, []string{fmt.Sprint(n), note})
			expected += fmt.Sprintf(" [%d %s]", n, note)
		}
		if err := writer.WriteAll(records); err != nil {
			r.Fatal(err)
		}
		if actual := formatTable(content.String(), csvtable.Options{}); actual != expected {
			r.Fatalf("%q\n     got %s\nexpected %s", &content, actual, expected)
		}
	})
}

func FuzzParseYieldsNoMoreRowsThanLines(f *testing.F) {
	f.Add("Title\n\na;b;\n1,5;01/02/2026;\nTotal;3\n")
	f.Add("sep=|\n,a\n\"(1e5)\"|$-\n")
	f.Fuzz(func(t *testing.T, content string) {
		table, err := csvtable.Parse(content, csvtable.Options{DateOrder: "dmy"})
		if err != nil {
			return
		}
		remaining := strings.Count(content, "\n") + strings.Count(content, "\r")
		for range table.Rows() {
			remaining--
		}
		if remaining < 0 {
			t.Errorf("%d more rows than lines", -remaining)
		}
	})
}
