package severity

import (
	"bytes"
	"slices"

	"golang.org/x/text/width"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// fullWidthSize is the length of a full-width character in UTF-8.
const fullWidthSize = len("Ａ")

// skipFullWidthLetters returns the offset after the full-width Latin letters at text[at].
func skipFullWidthLetters(text []byte, at int) int {
	for ; at+fullWidthSize <= len(text); at += fullWidthSize {
		letter := string(text[at : at+fullWidthSize])
		if (letter < "Ａ" || letter > "Ｚ") && (letter < "ａ" || letter > "ｚ") {
			break
		}
	}
	return at
}

// findFullWidthLabel returns the first label in the header of line that is in full-width letters, such as ＥＲＲＯＲ.
// Its source is Marker, because Cache must not store a result that depends on the absence of a later label.
func findFullWidthLabel(line []byte) Classification {
	header := line[:min(len(line), headerSize)]
	for at := 0; at < len(header); {
		distance := bytes.IndexByte(header[at:], "Ａ"[0])
		if distance < 0 {
			break
		}
		start := at + distance
		end := skipFullWidthLetters(line, start)
		at = max(end, start+1)
		if end-start < 2*fullWidthSize {
			continue
		}
		head, name := width.Fold.Bytes(line[:start]), width.Fold.Bytes(line[start:end])
		tail := width.Fold.Bytes(line[end:min(len(line), end+lookAhead*fullWidthSize)])
		level := Parse(name)
		if level == None || !isLabel(slices.Concat(head, name, tail), len(head), len(head)+len(name)) {
			continue
		}
		return Classification{level, Marker, start, ascii.SkipAny(line, end, "］", "\u3000")}
	}
	return Classification{}
}
