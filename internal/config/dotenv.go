package config

import (
	"strings"
	"unicode"
)

const (
	dotenvName   = ".env"
	maxExpansion = 1 << 20 // bytes; limits exponential growth through repeated references
)

func lookupNothing(string) (string, bool) { return "", false }

func readDotenv(path string, lookup lookupFunc) (map[string]string, error) {
	content, err := readFileLimited(path)
	if err != nil {
		return nil, err
	}
	return parseDotenv(path, content, lookup)
}

// parseDotenv parses NAME=value lines. On an error, it still returns the valid ones. godotenv is unsuitable: it
// truncates pa$SWORD, drops the backslashes of "C:\Users", and includes the rest of the file, with its credentials,
// in error messages.
func parseDotenv(path string, content []byte, lookup lookupFunc) (map[string]string, error) {
	data, err := decodeText(path, content)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	expandedSize := 0
	lookupLimited := func(name string) (string, bool) {
		value, ok := values[name]
		if !ok {
			value, ok = lookup(name)
		}
		expandedSize += len(value)
		if expandedSize > maxExpansion {
			return "", false
		}
		return value, ok
	}
	lines := strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimLeftFunc(lines[i], func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' })
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, cause := splitAssignment(line)
		extraLines := 0
		if cause == "" {
			value, extraLines, cause = parseDotenvValue(value, lines[i+1:], lookupLimited)
		}
		if expandedSize > maxExpansion {
			return values, &Error{path, i + 1, "the variables expand to more than 1 MiB"}
		}
		if cause == "" {
			values[name] = value
		} else if err == nil {
			err = &Error{path, i + 1, cause}
		}
		i += extraLines
		if extraLines < 0 {
			break
		}
	}
	return values, err
}

func splitAssignment(line string) (name, value, cause string) {
	separatorIndex := strings.IndexAny(line, "=:")
	if strings.HasPrefix(strings.ToLower(line), "$env:") { // PowerShell's form
		return splitAssignment(line[len("$env:"):])
	}
	if separatorIndex < 0 {
		if strings.ContainsAny(line, "＝：") {
			return "", "", "the line has a full-width ＝ or ：; write NAME=value with an ASCII ="
		}
		return "", "", "expected NAME=value, or a comment that starts with #"
	}
	words := strings.Fields(line[:separatorIndex])
	if len(words) == 2 && (words[0] == "export" || strings.EqualFold(words[0], "set")) {
		words = words[1:]
	}
	if len(words) != 1 || !variableNamePattern().MatchString(words[0]) {
		return "", "", "expected NAME=value, with a name of letters, digits and _"
	}
	return words[0], line[separatorIndex+1:], ""
}

// parseDotenvValue parses the value raw. extraLines is the number of following lines that it consumed, or -1 for all.
func parseDotenvValue(
	raw string, followingLines []string, lookup lookupFunc,
) (value string, extraLines int, cause string) {
	value = strings.TrimLeftFunc(raw, unicode.IsSpace)
	if strings.HasPrefix(value, "“") || strings.HasPrefix(value, "‘") {
		return "", 0, `the value is in curly quotes; use straight ones (") or none`
	}
	if value == "" || !strings.Contains("\"'`", value[:1]) {
		for _, comment := range []string{" #", "\t#"} {
			raw, _, _ = strings.Cut(raw, comment)
		}
		return expandIfDefined(strings.TrimSpace(raw), lookup), 0, ""
	}
	quote, line := value[0], value[1:]
	var lines []string
	end := findClosingQuote(line, quote)
	for ; end < 0; end = findClosingQuote(line, quote) {
		if len(lines) == len(followingLines) {
			return "", -1, "the value's quote is not closed"
		}
		lines, line = append(lines, line), followingLines[len(lines)]
	}
	if rest := strings.TrimSpace(line[end+1:]); rest != "" && rest[0] != '#' {
		return "", len(lines), "unexpected text after the value's closing quote, or the quote is not closed"
	}
	value = strings.Join(append(lines, line[:end]), "\n")
	if quote != '"' {
		return value, len(lines), ""
	}
	if !isWindowsPath(value) || strings.Contains(value, `\\`) {
		value = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\${`, "$${", `\$`,
			"$").Replace(value)
	}
	return expandIfDefined(value, lookup), len(lines), ""
}

func findClosingQuote(line string, quote byte) int {
	for i := 0; i < len(line); i++ {
		if line[i] == quote {
			return i
		}
		if line[i] == '\\' && quote == '"' && (!isWindowsPath(line) || strings.Count(line[i:], `"`) > 1) {
			i++
		}
	}
	return -1
}

func isWindowsPath(s string) bool { return len(s) > 2 && s[1:3] == `:\` }

// expandIfDefined expands the references in value. If one is unset, it returns value unchanged, because that may be a
// password.
func expandIfDefined(value string, lookup lookupFunc) string {
	if expanded, unset := expandVariables(value, lookup); unset == nil {
		return expanded
	}
	return value
}
