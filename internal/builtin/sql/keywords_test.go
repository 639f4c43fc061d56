package sql

import "testing"

func TestFindNonTransactionalFunctionMatchesWholeIdentifiers(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT ts_status, ts_state, lo_imported FROM jobs": "",
		"SELECT * FROM TS_STAT('SELECT 1')":                 "ts_stat",
		"SELECT lo_export(1, 'x')":                          "lo_export",
		"SELECT pg_advisory_lock(1)":                        "pg_advisory_lock",
		"SELECT dblink_exec('x')":                           "dblink_exec",
	} {
		if got := findNonTransactionalFunction(sql); got != expected {
			t.Errorf("%s: got %q, expected %q", sql, got, expected)
		}
	}
}
