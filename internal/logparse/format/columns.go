package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// getColumnKey returns the JSON key that the parsers know for the column name, or an empty string.
func getColumnKey(name []byte) string {
	switch strings.ToLower(strings.Join(strings.FieldsFunc(string(name), isNameSeparator), "")) {
	case "time", "timestamp", "ts", "datetime", "dateandtime", "timecreated", "timegenerated", "logtime", "eventtime",
		"when", "timeutc", "timestamputc", "时间", "日期和时间", "时间戳":
		return "time"
	case "date", "createdat", "日期":
		return "date"
	case "level", "loglevel", "severity", "levelname", "leveldisplayname", "entrytype", "errorseverity", "级别", "日志级别":
		return "level"
	case "message", "msg", "logmessage", "description", "content", "text", "消息", "内容", "日志内容", "信息":
		return "message"
	case "exception", "error", "stacktrace":
		return "exception"
	case "sreason":
		return "reason"
	case "scstatus", "status", "statuscode", "httpstatus", "elbstatuscode":
		return "status"
	case "csmethod", "method":
		return "method"
	case "csuristem", "csuri", "uri", "url", "path":
		return "path"
	}
	return ""
}

func isNameSeparator(r rune) bool { return strings.ContainsRune(" _-@()/\u00a0", r) }

// nameColumns returns the JSON key of each column, and the number of columns that the parsers know.
func nameColumns(names [][]byte) (columns []string, knownCount int) {
	for _, name := range names {
		key := getColumnKey(name)
		if key == "" {
			key = string(name)
		} else {
			knownCount++
		}
		columns = append(columns, key)
	}
	return columns, knownCount
}

// parseHeader returns the columns of line if it is a CSV header with at least two known columns, and otherwise nil.
func parseHeader(line []byte, delimiter byte) []string {
	const maxNameLength = 60
	if bytes.IndexByte(line, delimiter) < 0 {
		return nil
	}
	names, _ := (&table{delimiter: delimiter}).splitRow(nil, line)
	isValue := func(name []byte) bool { return len(name) > maxNameLength || ascii.IsDigit(ascii.At(name, 0)) }
	columns, knownCount := nameColumns(names)
	hasTimeOrLevel := slices.ContainsFunc(columns, func(key string) bool {
		return key == "time" || key == "date" || key == "level"
	})
	if knownCount < 2 || !hasTimeOrLevel || slices.ContainsFunc(names, isValue) {
		return nil
	}
	return columns
}

// parseFieldsDirective returns the columns of the "#Fields:" line of a W3C log or a Zeek log, and otherwise nil.
func parseFieldsDirective(line []byte) []string {
	start := ascii.SkipAny(line, 0, "#fields:", "#fields\t")
	if start == 0 {
		return nil
	}
	columns, _ := nameColumns(bytes.Fields(line[start:]))
	return columns
}

// detectPostgresCSV recognises the first row of PostgreSQL's csvlog, which has no header.
func detectPostgresCSV(line []byte) *table {
	const levelColumn = 11
	if bytes.Count(line, []byte(",")) < levelColumn+2 {
		return nil
	}
	t := &table{delimiter: ',', columns: []string{
		"time", "user", "database", "pid", "client", "", "", "command", "", "", "", "level", "sqlstate", "message",
		"detail", "hint", "", "", "where", "query", "", "", "application", "", "", "",
	}}
	cells, _ := t.splitRow(nil, line)
	if len(cells) < levelColumn+3 || severity.Parse(cells[levelColumn]) == severity.None ||
		len(cells[levelColumn+1]) != 5 {
		return nil
	}
	return t
}
