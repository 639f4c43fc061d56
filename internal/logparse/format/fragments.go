package format

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

// A fragmentSyntax describes how a container runtime splits a long line into several.
type fragmentSyntax struct {
	// mayContain is a fast test that is false if text has no partial line.
	mayContain func(text []byte) bool
	parse      func(line []byte) fragment
}

// A fragment is one stored line. Its payload is line[start:end].
type fragment struct {
	start, end int
	tag        int // the offset of CRI's F or P, or 0
	isStderr   bool
	isPartial  bool
}

func detectCRIFragments([]byte) *fragmentSyntax {
	stdout, stderr := substring.NewLiteral("stdout P"), substring.NewLiteral("stderr P")
	return &fragmentSyntax{
		mayContain: func(text []byte) bool {
			return stdout.NewSearcher(text)(0) >= 0 || stderr.NewSearcher(text)(0) >= 0
		},
		parse: func(line []byte) fragment {
			tag := findCRITag(line)
			if tag < 0 {
				return fragment{}
			}
			return fragment{min(tag+2, len(line)), len(line), tag, line[tag-2] == 'r', line[tag] == 'P'}
		},
	}
}

// dockerFragmentSize is the size at which Docker splits a line.
const dockerFragmentSize = 16 << 10

// detectDockerFragments returns nil if a forwarder has removed the line breaks that mark complete lines.
func detectDockerFragments(sample []byte) *fragmentSyntax {
	const prefix, completeSuffix = `{"log":"`, `\n","stream"`
	if !bytes.Contains(sample, []byte(`\n"`)) && len(getFirstLines(sample, 1)) < dockerFragmentSize {
		return nil
	}
	return &fragmentSyntax{
		mayContain: func(text []byte) bool {
			return bytes.Count(text, []byte(completeSuffix)) < bytes.Count(text, []byte("\n"))
		},
		parse: func(line []byte) fragment {
			if !ascii.HasPrefix(line, prefix) {
				return fragment{}
			}
			end, _ := jsonfield.SkipValue(line, len(prefix)-1)
			if !ascii.HasPrefix(line[end:], `,"stream":"`) {
				return fragment{}
			}
			return fragment{
				start: len(prefix), end: end - 1,
				isStderr:  ascii.HasPrefix(line[end:], `,"stream":"stderr"`),
				isPartial: !ascii.HasSuffix(line[:end], `\n"`),
			}
		},
	}
}

// MayEndInFragment reports whether a later line could continue the payload of one of the last lineCount lines of
// text. The first line of text may be incomplete.
func (f *Format) MayEndInFragment(text []byte, lineCount int) bool {
	if f.fragments == nil {
		return false
	}
	isComplete := map[bool]bool{} // by fragment.isStderr
	for range lineCount {
		text = bytes.TrimSuffix(text, []byte("\n"))
		start := bytes.LastIndexByte(text, '\n') + 1
		last := f.fragments.parse(text[start:])
		if start == 0 || last.isPartial && !isComplete[last.isStderr] {
			return true
		}
		text, isComplete[last.isStderr] = text[:start], true
	}
	return false
}

// JoinFragments moves the payload of each line that a container runtime has split into its first fragment. The other
// fragments keep their envelope with an empty payload, which preserves line numbers. It returns text itself if that
// has no fragments.
func (f *Format) JoinFragments(text []byte) []byte {
	if f.fragments == nil || !f.fragments.mayContain(text) {
		return text
	}
	type openLine struct {
		index   int
		payload []byte
	}
	lines := bytes.Split(text, []byte("\n"))
	open := map[bool]*openLine{} // by fragment.isStderr
	finish := func(o *openLine) {
		line := bytes.TrimSuffix(lines[o.index], []byte("\r"))
		first := f.fragments.parse(line)
		lines[o.index] = replacePayload(line, first, o.payload, 'F')
	}
	for index, line := range lines {
		line = bytes.TrimSuffix(line, []byte("\r"))
		current := f.fragments.parse(line)
		o := open[current.isStderr]
		switch {
		case current.start == 0, o == nil && !current.isPartial:
		case o == nil:
			open[current.isStderr] = &openLine{index, slices.Clone(line[current.start:current.end])}
		default:
			o.payload = append(o.payload, line[current.start:current.end]...)
			lines[index] = replacePayload(line, current, nil, 'P')
			if !current.isPartial {
				finish(o)
				delete(open, current.isStderr)
			}
		}
	}
	for _, o := range open {
		finish(o)
	}
	return bytes.Join(lines, []byte("\n"))
}

// replacePayload returns a copy of line, which was parsed as f, with another payload and CRI tag.
func replacePayload(line []byte, f fragment, payload []byte, tag byte) []byte {
	if f.tag > 0 {
		return slices.Concat(line[:f.tag], []byte{tag, ' '}, payload)
	}
	return slices.Concat(line[:f.start], payload, line[f.end:])
}
