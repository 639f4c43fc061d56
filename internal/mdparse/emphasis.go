package mdparse

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
	"golang.org/x/text/width"
)

// An emphasisParser parses emphasis with the given delimiter characters. It deviates from CommonMark where that
// would misparse Chinese text, arithmetic or a file path.
type emphasisParser struct{ delimiters string }

func (p emphasisParser) Trigger() []byte { return []byte(p.delimiters) }

func (emphasisParser) Parse(_ ast.Node, block text.Reader, parserContext parser.Context) ast.Node {
	line, segment := block.PeekLine()
	remainder := bytes.TrimLeft(line, string(line[:1]))
	nextRune := ' '
	if len(remainder) > 0 {
		nextRune, _ = utf8.DecodeRune(remainder)
	}
	runLength := len(line) - len(remainder)
	canOpen, canClose := classifyDelimiter(line[0], block.PrecedingCharacter(), nextRune)
	delimiter := parser.NewDelimiter(canOpen, canClose, runLength, line[0], delimiterProcessor{})
	delimiter.Value = text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+runLength), block.Decoder())
	block.Advance(runLength)
	parserContext.PushDelimiter(delimiter)
	return delimiter
}

// classifyDelimiter reports whether a run of delimiter between previous and next can open or close emphasis.
func classifyDelimiter(delimiter byte, previous, next rune) (canOpen, canClose bool) {
	isLeftFlanking := parser.IsLeftFlankingDelimiterRun(previous, next)
	isRightFlanking := parser.IsRightFlankingDelimiterRun(previous, next)
	isInPath := previous == '/' || previous == '.' && IsAlphanumeric(next)
	switch {
	case delimiter == '*' && (IsWide(previous) || IsWide(next)):
		// Chinese text has no spaces, so CommonMark would not parse **错误：**超时 as bold.
		return !unicode.IsSpace(next), !unicode.IsSpace(previous)
	case IsAlphanumeric(previous) && IsAlphanumeric(next), delimiter == '_' && isInPath:
		// The asterisks in 2*3*4 and the underscores in app/__init__.py are literal.
		return false, false
	case delimiter == '_':
		canOpen = isLeftFlanking && (!isRightFlanking || util.IsPunctRune(previous))
		canClose = isRightFlanking && (!isLeftFlanking || util.IsPunctRune(next))
		return canOpen, canClose
	}
	return isLeftFlanking, isRightFlanking
}

// IsWide reports whether r occupies two terminal columns.
func IsWide(r rune) bool {
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

// IsAlphanumeric reports whether r is a Unicode letter or digit.
func IsAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

type delimiterProcessor struct{}

func (delimiterProcessor) IsDelimiter(b byte) bool { return b == '*' || b == '_' }

func (delimiterProcessor) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (delimiterProcessor) OnMatch(runLength int) ast.Node {
	if runLength == 1 {
		return ast.NewEmphasis()
	}
	return ast.NewStrong()
}
