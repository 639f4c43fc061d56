package format

import (
	"bytes"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// An AccessLayout locates the HTTP status in the lines of an access log.
type AccessLayout struct {
	// anchor is a string whose first occurrence is the reference point.
	anchor string
	// field is the index of the status among the space-separated fields after anchor or, if negative, before it.
	field int
	// numberCount, if positive, replaces anchor and field: the status is the first that this many numbers follow.
	numberCount int
}

var getAccessLayouts = sync.OnceValue(func() []AccessLayout {
	return []AccessLayout{
		{anchor: "] ", field: 3},     // HAProxy
		{anchor: ` "`, field: -4},    // AWS Classic and Application Load Balancers
		{anchor: " TCP_"},            // Squid and Apache Traffic Server
		{anchor: "(HTTP/", field: 1}, // uWSGI
		{anchor: " | "},              // Gin and Fiber
		{anchor: " status="},         // Heroku's router, Lograge and other logfmt
		{anchor: "\tstatus:"},        // LTSV
		{anchor: ` HTTP/`, field: 1}, // Common Log Format after other quoted fields
		{numberCount: 2},             // IIS without its header
		{field: 2},                   // morgan
	}
})

// detectAccessLayout returns the layout that matches the most records without a level, if it matches a fifth of
// them, or nil.
func detectAccessLayout(records []Record) *AccessLayout {
	const maxLabelledRecords = 30 // so many rule out an access log
	labelledCount, unlabelledCount := 0, 0
	layouts := getAccessLayouts()
	matchCounts := make([]int, len(layouts))
	for _, record := range records {
		if jsonfield.IsObject(record.Text) || severity.FindExplicit(record.Text).Source > severity.Priority {
			labelledCount++
			if labelledCount == maxLabelledRecords {
				break
			}
			continue
		}
		unlabelledCount++
		if method, _ := FindRequest(record.Text); method == nil {
			continue
		}
		for i := range layouts {
			if layouts[i].findStatus(record.Text).Level != severity.None {
				matchCounts[i]++
			}
		}
	}
	var bestLayout *AccessLayout
	bestCount := 0
	for i, count := range matchCounts {
		if count > bestCount && count*5 >= unlabelledCount {
			bestLayout, bestCount = &layouts[i], count
		}
	}
	return bestLayout
}

// Classify is severity.Classify for a file with this layout, which may be nil.
func (l *AccessLayout) Classify(line []byte) severity.Classification {
	classification := severity.Classify(line)
	if l == nil || classification.Source > severity.Priority {
		return classification
	}
	status := l.findStatus(line)
	if method, _ := FindRequest(line); status.Level == severity.None || method == nil {
		return classification
	}
	return status
}

func (l *AccessLayout) findStatus(line []byte) severity.Classification {
	at := bytes.Index(line, []byte(l.anchor))
	if l.numberCount > 0 {
		at = findNumberRun(line, l.numberCount+1)
	}
	if at < 0 {
		return severity.Classification{}
	}
	isField := func(c byte) bool { return c > ' ' }
	var start, end int
	if l.field >= 0 {
		end = at + len(l.anchor)
		for range l.field + 1 {
			start = ascii.Span(line, end, ascii.IsBlank)
			end = ascii.Span(line, start, isField)
		}
	} else {
		start = at
		for range -l.field {
			end = ascii.SpanBack(line, start, ascii.IsBlank)
			start = ascii.SpanBack(line, end, isField)
		}
	}
	start += bytes.IndexByte(line[start:end], '/') + 1 // Squid's MISS/503
	code, digitsEnd := ascii.ParseInt(line, start)
	if digitsEnd != start+3 || digitsEnd < end && line[digitsEnd] != ')' {
		return severity.Classification{}
	}
	return severity.Classification{
		Level: severity.FromStatus(code), Source: severity.Status, Start: start, End: digitsEnd,
	}
}

// findNumberRun returns the offset of the first of count consecutive fields that are integers, or -1.
func findNumberRun(line []byte, count int) int {
	runStart, runLength := 0, 0
	for start := 0; start < len(line); {
		end := skipField(line, start)
		runLength++
		if end == start || ascii.Span(line, start, ascii.IsDigit) < end {
			runStart, runLength = end+1, 0
		}
		if runLength == count {
			return runStart
		}
		start = end + 1
	}
	return -1
}

// FindRequest returns the HTTP method in line and the path or URL that follows it, or nil.
func FindRequest(line []byte) (method, target []byte) {
	for field := range bytes.FieldsSeq(line) {
		field = bytes.Trim(field, `"`)
		if at := bytes.IndexAny(field, "=:"); at > 0 && ascii.IsAny(field[:at], "method", "path", "uri", "url", "req") {
			field = bytes.Trim(field[at+1:], `"`)
		}
		switch {
		case isHTTPMethod(field):
			method = field
		case method == nil || string(field) == "|":
		case ascii.At(field, 0) == '/' || bytes.Contains(field, []byte("://")) || string(method) == "CONNECT":
			return method, field
		default:
			method = nil
		}
	}
	return nil, nil
}

func isHTTPMethod(word []byte) bool {
	switch string(word) {
	case "GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "CONNECT", "PROPFIND":
		return true
	}
	return false
}
