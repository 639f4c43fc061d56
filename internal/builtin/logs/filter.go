package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// scope contains the arguments that select files and entries.
type scope struct {
	Path        string `json:"path,omitempty" jsonschema:"A file, directory or glob among the logs. Default: all"`
	Since       string `json:"since,omitempty" jsonschema:"Such as 2h, 3d, yesterday, 2026-01-31 or 2026-01-31 15:04"`
	Until       string `json:"until,omitempty" jsonschema:"Like since"`
	Fingerprint string `json:"fingerprint,omitempty" jsonschema:"Only one group: its fingerprints, comma-separated"`
}

// A filter selects entries by level, time and fingerprint.
type filter struct {
	minLevel      severity.Level
	since, before time.Time                  // each may be zero
	fingerprints  map[group.Fingerprint]bool // nil selects all
	warnings      []string                   // about the arguments
}

// newFilter parses the arguments. The level defaults to defaultLevel, unless a fingerprint implies it.
func newFilter(in scope, level, defaultLevel string, now time.Time) (*filter, error) {
	f := new(filter)
	if err := f.parseFingerprints(in.Fingerprint); err != nil {
		return nil, err
	}
	if f.fingerprints != nil {
		defaultLevel = "all"
	}
	level = cmp.Or(strings.TrimSpace(level), defaultLevel)
	f.minLevel = severity.Parse([]byte(level))
	if f.minLevel == severity.None && !strings.EqualFold(level, "all") {
		return nil, fmt.Errorf("unknown level %q; use fatal, error, warn, info, debug, trace or all", level)
	}
	since, err := f.parseBound("since", in.Since, now)
	if err != nil {
		return nil, err
	}
	until, err := f.parseBound("until", in.Until, now)
	if err != nil {
		return nil, err
	}
	f.since, f.before = since.start, until.end
	if !f.before.IsZero() && !f.since.Before(f.before) {
		return nil, errors.New("since is later than until, so nothing could match")
	}
	return f, nil
}

func (f *filter) parseFingerprints(list string) error {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(`, []"'`, r) }) {
		fingerprint, err := group.ParseFingerprint(text)
		if err != nil {
			return err
		}
		if f.fingerprints == nil {
			f.fingerprints = map[group.Fingerprint]bool{}
		}
		f.fingerprints[fingerprint] = true
	}
	return nil
}

func (f *filter) parseBound(name, value string, now time.Time) (timeRange, error) {
	if value == "" {
		return timeRange{}, nil
	}
	bound, err := parseTimeRange(value, now)
	if err != nil {
		return bound, fmt.Errorf("%s: %w", name, err)
	}
	if bound.warning != "" {
		f.warnings = append(f.warnings, name+": "+bound.warning)
	}
	return bound, nil
}

func (f *filter) hasTimeRange() bool { return !f.since.IsZero() || !f.before.IsZero() }

// selectsAll reports whether every entry passes.
func (f *filter) selectsAll() bool {
	return f.minLevel == severity.None && !f.hasTimeRange() && f.fingerprints == nil
}

// includesTime reports whether an entry of c at time t is in the time range. An entry without a time is, unless its
// whole file is older than the range.
func (f *filter) includesTime(t time.Time, c *logfile.Chunk) bool {
	if t.IsZero() {
		return !c.Modified.Before(f.since)
	}
	return !t.Before(f.since) && (f.before.IsZero() || t.Before(f.before))
}

func (f *filter) includesFingerprint(fingerprint group.Fingerprint) bool {
	return f.fingerprints == nil || f.fingerprints[fingerprint]
}

// String returns the conditions, as in "3 entries at error or above since 2026-01-31T00:00:00Z".
func (f *filter) String() (text string) {
	if f.fingerprints != nil {
		text = " with the fingerprint"
	}
	if f.minLevel != severity.None {
		text += " at " + f.minLevel.String() + " or above"
	}
	if !f.since.IsZero() {
		text += " since " + f.since.Format(time.RFC3339)
	}
	if !f.before.IsZero() {
		text += " before " + f.before.Format(time.RFC3339)
	}
	return text
}

// resolveTime returns the time in timeLine, which determines that of the line with the given index in c.
func resolveTime(ctx context.Context, c *logfile.Chunk, line int, timeLine []byte) time.Time {
	parsed := timestamp.Parse(timeLine)
	return c.Timing(ctx).Resolve(&parsed, c.Position(line))
}

// findFirstTime returns the time of the first entry of c that has one, or the zero time.
func findFirstTime(ctx context.Context, reader *entry.Reader, c *logfile.Chunk) (first time.Time) {
	reader.Each(c.Text(), c.Format, severity.None, func(e *entry.Entry) {
		if first.IsZero() {
			first = resolveTime(ctx, c, e.Line, reader.FindTimeLine(e))
		}
	})
	return first
}
