package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	// maxLineBytes is the maximum size of a line or record that is classified as a unit.
	maxLineBytes = 2000
	maxPatterns  = 500 // for each rank
	maxRepeats   = 9
	maxDepth     = 16
)

// An errorSampler collects the lines that look like errors, with one sample for each pattern.
type errorSampler struct {
	samples    []*errorSample
	byPattern  map[string]*errorSample
	rankCounts [rankCount]int
	total      int
	pattern    []byte
}

type errorSample struct {
	location, text string
	at             int // the offset of the level or keyword in text
	rank, count    int
	repeats        []*errorSample // the next few lines with the same pattern
}

// The ranks of a line. An explicit level outranks a keyword.
const (
	rankNone = iota
	rankKeyword
	rankUpperCase
	rankError
	rankFatal
	rankCount
)

func rankLine(line []byte) (rank, at int) {
	classification := severity.Classify(line)
	isExplicit := classification.Source != severity.Keywords
	switch {
	case isExplicit && classification.Level == severity.Fatal:
		return rankFatal, classification.Start
	case isExplicit && classification.Level == severity.Error:
		return rankError, classification.Start
	}
	// A result need not be a log, so a level may appear anywhere in a line, also after another record's level.
	for _, word := range []string{"ERROR", "FATAL"} {
		if i := bytes.Index(line, []byte(word)); i >= 0 {
			return rankUpperCase, i
		}
	}
	if classification.Level >= severity.Error {
		return rankKeyword, max(bytes.Index(bytes.ToLower(line), []byte("error")), 0)
	}
	return rankNone, 0
}

// addLine records text[from:to] if it looks like an error.
func (t *errorSampler) addLine(text []byte, from, to int, location func() string) {
	rank, at := rankLine(text[from:to])
	if rank == rankNone {
		return
	}
	t.total++
	t.pattern = appendPattern(append(t.pattern[:0], byte(rank)), text[from:to])
	existingSample := t.byPattern[string(t.pattern)]
	if existingSample != nil && len(existingSample.repeats) == maxRepeats {
		existingSample.count++
		return
	}
	if existingSample == nil && t.rankCounts[rank] == maxPatterns {
		return
	}
	// A segment of a long line includes its surroundings, because the split may be inside the message.
	start := max(from-maxLineBytes, 0)
	excerpt := string(text[start:min(to+maxLineBytes, len(text))])
	found := &errorSample{location: location(), text: excerpt,
		at:   findRuneStart(excerpt, min(from-start+at, len(excerpt))),
		rank: rank, count: 1}
	if existingSample != nil {
		existingSample.count, existingSample.repeats = existingSample.count+1, append(existingSample.repeats, found)
		return
	}
	t.samples, t.byPattern[string(t.pattern)] = append(t.samples, found), found
	t.rankCounts[rank]++
}

// appendPattern appends line without the words that contain a digit, such as times and IDs.
func appendPattern(shape, line []byte) []byte {
	for word := range bytes.FieldsFuncSeq(line,
		func(r rune) bool { return r <= '/' || r >= ':' && r <= '@' || r > '~' }) {
		if !bytes.ContainsAny(word, "0123456789") {
			shape = append(shape, word...)
		}
	}
	for _, c := range line {
		if c > '~' {
			shape = append(shape, c)
		}
	}
	return shape
}

func (t *errorSampler) scanText(text, prefix string) {
	number, offset := 0, 0
	for rawLine := range bytes.Lines([]byte(text)) {
		number++
		line := bytes.TrimRight(rawLine, "\r\n")
		if len(line) <= maxLineBytes {
			t.addLine(line, 0, len(line), func() string { return prefix + "line " + strconv.Itoa(number) })
		}
		for from := 0; len(line) > maxLineBytes && from < len(line); {
			to := from + findSegmentEnd(line[from:])
			t.addLine(line, from, to, func() string { return prefix + "near offset " + strconv.Itoa(offset+from) })
			from = to
		}
		offset += len(rawLine)
	}
}

// findSegmentEnd returns the most likely end offset of the first record in a long line.
func findSegmentEnd(line []byte) int {
	const maxSegmentBytes = 400
	window := line[:min(len(line), maxSegmentBytes)]
	for _, end := range []string{`\n`, "\r", "},"} {
		if i := bytes.Index(window, []byte(end)); i >= 0 {
			return i + len(end)
		}
	}
	if len(window) == len(line) {
		return len(line)
	}
	if i := bytes.LastIndexFunc(window, func(r rune) bool { return r < 'A' || r > 'z' }); i > 0 {
		return i
	}
	return maxSegmentBytes
}

// scanJSON classifies each small value as one line, which keeps a record's level and message together.
// path contains the JSONPath segments of value.
func (t *errorSampler) scanJSON(value []byte, path []string) {
	switch {
	case rawjson.IsString(value) && len(value) > maxLineBytes:
		t.scanText(rawjson.String(value), formatPath(path)+" ")
	case len(value) <= maxLineBytes:
		line := formatAsLine(value)
		t.addLine(line, 0, len(line), func() string { return formatPath(path) })
	case len(path) == maxDepth:
		t.scanText(string(value), formatPath(path)+" ")
	case rawjson.IsObject(value):
		var smallMembers rawjson.Object
		for _, member := range rawjson.Members(value) {
			if len(member.Value) > maxLineBytes/4 {
				t.scanJSON(member.Value, append(path, formatKeySegment(member.Key)))
			} else {
				smallMembers = append(smallMembers, member)
			}
		}
		if combined := smallMembers.JSON(); len(combined) <= maxLineBytes {
			t.scanJSON(combined, path)
			return
		}
		for _, member := range smallMembers {
			t.scanJSON(rawjson.Object{member}.JSON(), append(path, formatKeySegment(member.Key)))
		}
	default:
		for i, item := range rawjson.Items(value) {
			t.scanJSON(item, append(path, fmt.Sprintf("[%d]", i)))
		}
	}
}

func formatKeySegment(key string) string {
	if key == "" || strings.ContainsAny(key, ".[]* \n\"'") {
		return "[" + string(rawjson.Quote(key)) + "]"
	}
	return "." + key
}

func formatPath(segments []string) string { return "$" + strings.Join(segments, "") }

func formatAsLine(value []byte) []byte {
	if rawjson.IsString(value) && !bytes.Contains(value, []byte(`\n`)) {
		return []byte(rawjson.String(value))
	}
	return compactJSON(value)
}

func compactJSON(value []byte) []byte {
	var out bytes.Buffer
	if bytes.IndexByte(value, '\n') < 0 || json.Compact(&out, value) != nil {
		return value
	}
	return out.Bytes()
}

// formatReport lists the samples by descending rank, then by ascending count.
func (t *errorSampler) formatReport(budget int) string {
	if t.total == 0 {
		return "--- no line looks like an error ---\n"
	}
	slices.SortStableFunc(t.samples, func(a, b *errorSample) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.count, b.count))
	})
	const headingBytes, minShare = 120, 300
	var lines strings.Builder
	remaining, shownCount := budget-headingBytes, 0
	for _, sample := range t.selectSamples(remaining / minShare) {
		label := takeExcerpt(sample.location, 0, 100)
		if sample.count > 1 {
			label += fmt.Sprintf(" (and %d like it)", sample.count-1)
		}
		// The samples of one rank share the budget, so a rare rank can show a long line in full.
		labelCost := getEncodedSize(label + ": \n")
		share := min(max((budget-headingBytes)/t.rankCounts[sample.rank]-labelCost, minShare), maxLineBytes,
			remaining-labelCost)
		if share < minShare/3 {
			break
		}
		line := label + ": " + takeExcerpt(sample.text, sample.at, share) + "\n"
		lines.WriteString(line)
		remaining, shownCount = remaining-getEncodedSize(line), shownCount+sample.count
	}
	rest := ""
	if shownCount < t.total {
		rest = fmt.Sprintf(", of which %d are not shown: grep for them", t.total-shownCount)
	}
	return fmt.Sprintf("--- lines that look like errors: %d%s ---\n%s", t.total, rest, lines.String())
}

// selectSamples returns every line if there are at most maxLines, and otherwise one line for each pattern.
func (t *errorSampler) selectSamples(maxLines int) []*errorSample {
	if t.total > min(maxLines, maxRepeats+1) {
		return t.samples
	}
	var samples []*errorSample
	for _, sample := range t.samples {
		sample.count = 1
		samples = append(append(samples, sample), sample.repeats...)
	}
	t.rankCounts = [rankCount]int{}
	for _, line := range samples {
		t.rankCounts[line.rank]++
	}
	return samples
}
