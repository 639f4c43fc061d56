//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// BenchmarkScriptCalls measures an empty script, and compares a script's calls with
// the same calls from a client of serve.
func BenchmarkScriptCalls(b *testing.B) {
	const callCount = 1000
	user, floorBinary := testutil.NewUser(b), testutil.Build(b, "./bench/tools/floor")
	directClient := startStdioClient(b, user.Command("serve", "--with", "floor="+floorBinary))
	compact := startStdioClient(b, user.Command("serve", "--compact", "--allow", "floor.*", "--with",
		"floor="+floorBinary))
	loop := fmt.Sprintf("let sum = 0; for (let i = 0; i < %d; i++) sum += await tools.floor.add({a: 1, b: 2}); sum",
		callCount)
	medians := interleave(9,
		compact.measureCalls(20, "run_script", map[string]any{"code": "42"}, `"42"`),
		compact.measureCalls(1, "run_script", map[string]any{"code": loop}, fmt.Sprint(3*callCount)),
		directClient.measureCalls(callCount, "add", map[string]any{"a": 1, "b": 2}, `"3"`))
	printMeasurement("script: an empty run_script", "ms", medians[0], 10)
	printComparison("script: 1,000 sequential calls", "ms", medians[1], "through serve", medians[2]*callCount, 0.5)
}

// BenchmarkScriptExport measures how an export from SQLite to a CSV file scales.
func BenchmarkScriptExport(b *testing.B) {
	user := testutil.NewUser(b)
	user.WriteFile("shop.db", "")
	user.RunOK("call", "--with", "sql --write shop.db", "execute_sql", `sql=CREATE TABLE orders AS
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 200000)
		SELECT 9007199254740993 + i AS id, '张三, ' || i AS customer, i + 0.25 AS total FROM n`)
	user.WriteFile("export.js", `const sql = "SELECT * FROM orders LIMIT " + args.rows;
		const table = await tools.sql.execute_sql({sql});
		await tools.files.write_file({path: "orders.csv", content: toCSV(table)});
		return table.rows.length + " rows"`)
	measureExport := func(rowCount int) func() float64 {
		return measureCommand(b, fmt.Sprintf("\n%d rows", rowCount), func() *exec.Cmd {
			return user.Command("script", "--yes", "--with", "sql shop.db", "--with", "files .", "export.js",
				fmt.Sprint("rows=", rowCount))
		})
	}
	medians := interleave(3, measureExport(20_000), measureExport(200_000))
	printMeasurement("script: export 20,000 rows", "ms", medians[0], 0)
	printMeasurement("script: export 200,000 rows", "ms", medians[1], 12*medians[0])
}
