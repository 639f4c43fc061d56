package severity

import (
	"bytes"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

// keywords is the read-only list of words that imply a level in a line without an explicit one.
var keywords = [...]levelName{
	{"fatal", Fatal}, {"kernel panic", Fatal}, {"segfault", Fatal}, {"segmentation fault", Fatal},
	{"core dumped", Fatal}, {"致命", Fatal}, {"崩溃", Fatal},
	{"error", Error}, {"err!", Error}, {"fail", Error}, {"exception", Error}, {"panic", Error}, {"traceback", Error},
	{"crash", Error}, {"refused", Error}, {"denied", Error}, {"timed out", Error}, {"timeout", Error},
	{"unreachable", Error}, {"cannot", Error}, {"can't", Error}, {"could not", Error}, {"couldn't", Error},
	{"unable to", Error}, {"out of memory", Error}, {"no space left", Error}, {"no such file", Error},
	{"deadlock", Error}, {"corrupt", Error}, {"broken pipe", Error}, {"reset by peer", Error},
	{"deadline exceeded", Error}, {"oom-kill", Error}, {"command not found", Error},
	{"econnrefused", Error}, {"econnreset", Error}, {"etimedout", Error},
	{"错误", Error}, {"失败", Error}, {"异常", Error}, {"出错", Error}, {"报错", Error}, {"故障", Error},
	{"超时", Error}, {"无法", Error}, {"拒绝", Error}, {"溢出", Error}, {"死锁", Error},
	{"錯誤", Error}, {"失敗", Error}, {"異常", Error}, {"無法", Error},
	{"warn", Warn}, {"deprecated", Warn}, {"警告", Warn}, {"告警", Warn},
}

var getKeywordSet = sync.OnceValue(func() *substring.Set { return newNameSet(keywords[:]) })

func newNameSet(list []levelName) *substring.Set {
	texts := make([]string, len(list))
	for i, n := range list {
		texts[i] = n.text
	}
	return substring.NewSet(texts...)
}

func classifyByKeywords(line []byte) Level {
	maxLevel := Info
	getKeywordSet().Find(line, 0, func(index, at int) bool {
		keyword := keywords[index]
		end := at + len(keyword.text)
		if keyword.level <= maxLevel {
			return false
		}
		if keyword.text[0] >= 0x80 {
			if !isNegatedInChinese(line[:at], line[end:]) {
				maxLevel = keyword.level
			}
			return false
		}
		end = ascii.SkipAny(line, end, "ures", "ure", "ings", "ing", "ion", "ked", "ed", "es", "s")
		if isWholeWord(line, at, end) && !isNegated(line[:at], line[end:]) &&
			(keyword.text != "timeout" || !isSetting(line[end:])) {
			maxLevel = keyword.level
		}
		return maxLevel == Fatal
	})
	return maxLevel
}

// isWholeWord rejects parts of identifiers, such as error_log, /errors and failover, but accepts TypeError.
func isWholeWord(line []byte, at, end int) bool {
	before, after, next := ascii.At(line, at-1), ascii.At(line, end), ascii.At(line, end+1)
	if ascii.IsAlnum(after) || after == '_' || after == '/' || (after == '.' || after == '-') && ascii.IsAlnum(next) ||
		before == '/' && ascii.IsLower(line[end-1]) || before == '-' {
		return false
	}
	if ascii.IsAlnum(before) {
		start := ascii.SpanBack(line, at, ascii.IsAlnum)
		return ascii.IsUpper(line[start]) && (string(line[at:end]) == "Error" || string(line[at:end]) == "Exception")
	}
	return before != '_' || ascii.IsUpper(line[at])
}

// isNegated reports whether the text around a keyword negates it: "0 errors", "no tests failed", "error=nil".
func isNegated(before, after []byte) bool {
	for range 2 {
		end := ascii.SpanBack(before, len(before), ascii.IsBlank)
		start := ascii.SpanBack(before, end, func(c byte) bool { return ascii.IsAlnum(c) || c == '.' })
		word := before[start:end]
		if ascii.IsAny(word, "no", "without", "zero") || string(word) == "0" && isCount(before[:start]) {
			return true
		}
		if !ascii.IsAny(word, "any", "test", "tests", "job", "jobs", "check", "checks", "task", "tasks",
			"new", "fatal", "critical", "known") {
			break
		}
		before = before[:start]
	}
	i := ascii.SkipAny(after, 0, " count", " rate", " code", `\"`, `"`, "(s)")
	value := ascii.Span(after, i, func(c byte) bool { return c == ' ' || c == ':' || c == '=' })
	if !bytes.ContainsAny(after[i:value], ":=") && i == 0 {
		return isZero(after[value:]) && ascii.At(after, value+1) != ':'
	}
	end := ascii.SkipAny(after, value, "nil", "<nil>", "null", "none", "false", `""`, "[]", "{}")
	return isZero(after[value:]) || end > value && !ascii.IsAlnum(ascii.At(after, end))
}

// isSetting distinguishes "timeout set to 30" from "timeout after 30".
func isSetting(after []byte) bool {
	value := ascii.Span(after, 0, func(c byte) bool { return c == ' ' || c == ':' || c == '=' || c == '"' || c == '(' })
	return ascii.IsDigit(ascii.At(after, value)) || ascii.At(after, 0) == '=' ||
		ascii.SkipAny(after, 0, `":`, `" :`) > 0 ||
		ascii.SkipAny(after, value, "to ", "of ", "is ", "set", "config", "value", "disabled", "enabled") > value
}

// isCount distinguishes the 0 in "done, 0 failed" from the 0 in "worker 0 failed".
func isCount(before []byte) bool {
	if last := ascii.At(before, len(before)-1); last != ' ' {
		return last == 0 || last == '(' || last == '\t' || last == ',' || last >= 0x80
	}
	end := len(before) - 1
	word := before[ascii.SpanBack(before, end, ascii.IsLetter):end]
	return len(word) < 2 ||
		ascii.EndsInAny(word, "ed", "with", "and", "found", "had", "has", "done", "complete", "ok", "total", "warnings")
}

func isZero(text []byte) bool {
	end := ascii.Span(text, 0, func(c byte) bool { return c == '0' || c == '.' })
	return end > 0 && text[0] == '0' && !ascii.IsAlnum(ascii.At(text, end)) &&
		bytes.Count(text[:end], []byte(".")) < 2
}

// isNegatedInChinese recognises negations such as 无错误, 0 个错误 and 失败数：0, and settings such as 超时时间.
func isNegatedInChinese(before, after []byte) bool {
	if ascii.EndsInAny(before, "无", "没有", "未发现", "未出现", "未发生", "无任何", "没有任何", "没有发现", "零", "無", "沒有") {
		return true
	}
	before = bytes.TrimRight(before, " ")
	count := bytes.TrimRight(before, "个条次项 ")
	if len(count) < len(before) || len(after) == 0 || after[0] < 0xE4 || after[0] > 0xE9 {
		previous := ascii.At(count, len(count)-2)
		if ascii.HasSuffix(count, "0") && !ascii.IsAlnum(previous) && !ascii.OneOf(previous, ".:-") {
			return true
		}
	}
	if ascii.SkipAny(after, 0, "时间", "设置", "配置", "处理器") > 0 {
		return true
	}
	return isZero(bytes.TrimLeft(after, "次数量率为：:= "))
}
