package severity

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// FindExplicit returns the explicit level of line. The level is None if the line has none.
func FindExplicit(line []byte) Classification {
	if jsonfield.IsObject(line) {
		return findInJSON(line, 0)
	}
	if v := findLetter(line); v.Level != None {
		return v
	}
	if v := findLabel(line); v.Level != None {
		return v
	}
	if v := findFullWidthLabel(line); v.Level != None {
		return v
	}
	if v := findMarker(line); v.Level != None {
		return v
	}
	if v := findStatus(line); v.Level != None {
		return v
	}
	return findPriority(line)
}

func fromPriority(n int) Level {
	if n < 0 {
		return None
	}
	return [...]Level{Fatal, Fatal, Fatal, Error, Warn, Info, Info, Debug}[n%8]
}

// FromStatus returns the level of an HTTP status code, or None if code is not one.
func FromStatus(code int) Level {
	switch code / 100 {
	case 1, 2, 3:
		return Info
	case 4:
		return Warn
	case 5:
		return Error
	}
	return None
}

func findPriority(line []byte) Classification {
	if ascii.At(line, 0) != '<' {
		return Classification{}
	}
	n, end := ascii.ParseInt(line, 1)
	if end == 1 || end > 4 || ascii.At(line, end) != '>' {
		return Classification{}
	}
	return Classification{fromPriority(n), Priority, 0, end + 1}
}

// findLetter parses klog's "E0102 15:04:05", and logcat's "01-02 15:04:05.000 12 34 E Tag:" and "E/Tag(12):".
func findLetter(line []byte) Classification {
	if len(line) < 8 {
		return Classification{}
	}
	if ascii.IsUpper(line[0]) && (ascii.MatchesLayout(line[1:], "0000 00:") ||
		ascii.MatchesLayout(line[1:], "00000000 00:")) {
		return Classification{fromLetter(line[0]), Letter, 0, 1}
	}
	at := 0
	if line[2] == '-' && ascii.MatchesLayout(line, "00-00 00:") ||
		line[4] == '-' && ascii.MatchesLayout(line, "0000-00-00 00:") {
		at = ascii.Span(line, 9, func(c byte) bool { return c >= ' ' && c <= ':' })
	}
	switch next := ascii.At(line, at+1); {
	case at > 0 && line[at-1] != ' ':
	case next == '/' && ascii.IsLetter(ascii.At(line, at+2)) && ascii.IsLetter(ascii.At(line, at+3)) &&
		bytes.IndexByte(line[at:], ':') > 0,
		next == ' ' && at > 0 && isLogcatTag(line[at+2:]):
		return Classification{fromLetter(line[at]), Letter, at, at + 1}
	}
	return Classification{}
}

// isLogcatTag distinguishes "E Tag: …" from a sentence such as "A job failed: …".
func isLogcatTag(rest []byte) bool {
	colon := bytes.IndexByte(rest, ':')
	return colon > 0 && bytes.IndexByte(bytes.TrimRight(rest[:colon], " "), ' ') < 0
}

// findStatus parses the status in an access log's `"GET / HTTP/1.1" 502`.
func findStatus(line []byte) Classification {
	open := bytes.IndexByte(line, '"')
	if open < 0 {
		return Classification{}
	}
	length := bytes.Index(line[open+1:], []byte(`" `))
	at := open + length + 3
	if length < 0 || !ascii.MatchesLayout(line[at:], "000") || ascii.At(line, at+3) > ' ' {
		return Classification{}
	}
	if !ascii.HasSuffix(line[:open], "] ") && !bytes.Contains(line[max(open, at-12):at], []byte(" HTTP/")) {
		return Classification{}
	}
	code, end := ascii.ParseInt(line, at)
	return Classification{FromStatus(code), Status, at, end}
}

// findMarker parses the level markers of MongoDB 3 ("…T15:04:05.000+0000 E STORAGE  [main]"), CUPS
// ("E [02/Jan/2006") and Xorg ("[ 18.300] (EE)").
func findMarker(line []byte) Classification {
	if len(line) < 16 {
		return Classification{}
	}
	switch {
	case ascii.MatchesLayout(line[1:], " [00/"):
		return Classification{fromLetter(line[0]), Marker, 0, 1}
	case line[10] == 'T' && line[4] == '-':
		at := bytes.IndexByte(line, ' ') + 1
		component := ascii.Span(line, at+1, ascii.IsBlank)
		end := ascii.Span(line, component, func(c byte) bool { return ascii.IsUpper(c) || c == '-' || c == '_' })
		if component > at+1 && end > component && ascii.At(line, ascii.Span(line, end, ascii.IsBlank)) == '[' {
			return Classification{fromLetter(line[at]), Marker, at, at + 1}
		}
	case line[0] == '[':
		at := bytes.IndexByte(line, ']') + 2
		if ascii.At(line, at) == '(' && ascii.At(line, at+3) == ')' && line[at+1] == line[at+2] {
			return Classification{fromLetter(line[at+1]), Marker, at, at + 4}
		}
	}
	return Classification{}
}
