package process

import (
	"slices"
	"strings"
)

// buildBatchCommand returns the cmd.exe command line for a batch file such as npx.cmd, or for a command
// that starts with "cmd /c". With Go's quoting, cmd.exe would interpret & and % in an argument.
func buildBatchCommand(path string, args []string) (line string, ok bool) {
	name := strings.ToLower(path[strings.LastIndexAny(path, `\/`)+1:])
	words := append([]string{path}, args...)
	if name == "cmd.exe" {
		flagIndex := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "/c") })
		if flagIndex < 0 || flagIndex == len(args)-1 {
			return "", false
		}
		words = slices.Clone(args[flagIndex+1:])
		if len(words) == 1 {
			return `cmd.exe /d /s /c "` + words[0] + `"`, true // a complete command line for the shell
		}
	} else if !strings.HasSuffix(name, ".cmd") && !strings.HasSuffix(name, ".bat") {
		return "", false
	}
	for i, word := range words {
		words[i] = quoteBatchArgument(word)
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, true
}

func quoteBatchArgument(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\r\n\"&|<>^%()!,;=") {
		return word
	}
	var out strings.Builder
	backslashCount := 0
	for _, r := range word {
		switch r {
		case '"':
			out.WriteString(strings.Repeat(`\`, backslashCount) + `""`)
		case '%':
			out.WriteString("%%cd:~,%") // an empty substring expansion after % prevents the expansion of %NAME%
		case '\r', '\n':
			out.WriteByte(' ') // a line terminator would end the command
		default:
			out.WriteRune(r)
		}
		if r == '\\' {
			backslashCount++
		} else {
			backslashCount = 0
		}
	}
	return `"` + out.String() + strings.Repeat(`\`, backslashCount) + `"`
}
