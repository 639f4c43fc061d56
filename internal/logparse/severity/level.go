// Package severity determines the level of a log line in any format.
package severity

import (
	"bytes"
	"unsafe"

	"golang.org/x/text/width"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// A Level is a severity. Higher values are more severe.
type Level int8

// The levels that every logger's names are mapped to.
const (
	None Level = iota
	Trace
	Debug
	Info
	Warn
	Error
	Fatal
)

func (l Level) String() string {
	return [...]string{"none", "trace", "debug", "info", "warn", "error", "fatal"}[l]
}

type levelName struct {
	text  string
	level Level
}

// levelNames is read-only static data, which needs no initialization at start-up.
var levelNames = [...]levelName{
	{"info", Info}, {"error", Error}, {"warn", Warn}, {"warning", Warn}, {"debug", Debug}, {"trace", Trace},
	{"fatal", Fatal},
	{"verbose", Trace}, {"finest", Trace}, {"finer", Trace}, {"trc", Trace}, {"trce", Trace}, {"vrb", Trace},
	{"fine", Debug}, {"dbg", Debug}, {"dbug", Debug}, {"debu", Debug}, {"调试", Debug},
	{"inf", Info}, {"information", Info}, {"notice", Info}, {"note", Info}, {"log", Info}, {"success", Info},
	{"信息", Info},
	{"wrn", Warn}, {"警告", Warn},
	{"err", Error}, {"erro", Error}, {"eror", Error}, {"severe", Error}, {"fail", Error},
	{"错误", Error}, {"錯誤", Error}, {"严重", Error},
	{"critical", Fatal}, {"crit", Fatal}, {"alert", Fatal}, {"emerg", Fatal}, {"emergency", Fatal},
	{"panic", Fatal}, {"dpanic", Fatal}, {"ftl", Fatal}, {"fata", Fatal}, {"致命", Fatal},
}

// Parse returns the level for a level name or letter, or None.
func Parse(text []byte) Level {
	if skipFullWidthLetters(text, 0) > 0 {
		text = width.Fold.Bytes(text)
	}
	if len(text) == 1 {
		return fromLetter(text[0] &^ 0x20)
	}
	for _, n := range &levelNames {
		if ascii.IsAny(text, n.text) {
			return n.level
		}
	}
	// These names are too common as words to be labels in text.
	switch {
	case ascii.IsAny(text, "informational", "default", "audit success", "successaudit", "消息"):
		return Info
	case ascii.IsAny(text, "audit failure", "failureaudit", "warnung", "avertissement"):
		return Warn
	case ascii.IsAny(text, "exception", "fault", "fehler", "erreur", "エラー"):
		return Error
	case ascii.IsAny(text, "关键", "kritisch", "critique"):
		return Fatal
	}
	return None
}

func fromLetter(c byte) Level {
	switch c {
	case 'V', 'T':
		return Trace
	case 'D':
		return Debug
	case 'I':
		return Info
	case 'W':
		return Warn
	case 'E':
		return Error
	case 'F', 'A', 'C':
		return Fatal
	}
	return None
}

// A Source is the kind of field from which a level was derived.
type Source int8

// The sources, in ascending order of precedence.
const (
	Keywords Source = iota // the line has no explicit level
	Priority               // syslog's <11>
	Status                 // an HTTP status in an access log
	Letter                 // klog's or logcat's
	Marker                 // a level letter or symbol in another format, or a name in full-width letters
	Derived                // a JSON field whose meaning depends on other fields, or a level inside the message field
	Label                  // a level name, or a JSON field
)

// A Classification is the level of a line. Unless Source is Keywords, line[Start:End] is the field that sets it.
type Classification struct {
	Level      Level
	Source     Source
	Start, End int
}

// Classify returns the explicit level of line, or else the level of its most severe keyword, or else Info.
func Classify(line []byte) Classification {
	if v := FindExplicit(line); v.Level != None {
		return v
	}
	level := classifyByKeywords(line)
	if jsonfield.IsObject(line) && bytes.Contains(line, []byte(`\u`)) { // Python's json module escapes non-ASCII text
		for _, value := range jsonfield.Fields(line) {
			level = max(level, classifyByKeywords(value.Text()))
		}
	}
	return Classification{Level: level}
}

// IsError reports whether line is classified as Error or Fatal.
func IsError(line string) bool {
	return Classify(unsafe.Slice(unsafe.StringData(line), len(line))).Level >= Error //nolint:gosec // only read
}
