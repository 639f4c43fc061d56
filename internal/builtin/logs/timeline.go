package logs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// A timeline contains the counts of one group over time. Intervals without entries are omitted.
type timeline struct {
	Interval string   `json:"interval"`
	Buckets  []bucket `json:"buckets"`
}

type bucket struct {
	Start time.Time `json:"start"`
	Count int       `json:"count"`
}

// String returns the most recent buckets on one line.
func (t *timeline) String() string {
	const maxBuckets = 30 // structuredContent has them all
	var parts []string
	if len(t.Buckets) > maxBuckets {
		parts = append(parts, fmt.Sprintf("(%d earlier intervals)", len(t.Buckets)-maxBuckets))
	}
	for _, b := range t.Buckets[max(len(t.Buckets)-maxBuckets, 0):] {
		start := strings.TrimSuffix(b.Start.Format(time.DateTime), ":00")
		parts = append(parts, fmt.Sprintf("%s ×%d", start, b.Count))
	}
	return "per " + t.Interval + ": " + strings.Join(parts, ", ")
}

// A bucketing assigns times to intervals that are aligned to the wall clock of a location.
type bucketing struct {
	interval    time.Duration // 0 if no timeline is requested
	isAutomatic bool          // newTimeline widens the interval to suit the data
	location    *time.Location
}

// newBucketing parses the interval argument. Without one, it chooses the interval if isImplied is set.
func newBucketing(interval string, isImplied bool, location *time.Location) (bucketing, error) {
	if interval == "" && isImplied {
		return bucketing{time.Minute, true, location}, nil
	}
	duration, ok := parseRelativeTime(strings.ToLower(interval))
	if interval != "" && (!ok || duration < time.Second) {
		return bucketing{}, fmt.Errorf("interval %q must be a duration of at least 1s, such as 5m, 1h or 1d", interval)
	}
	return bucketing{duration.Truncate(time.Second), false, location}, nil
}

func (b bucketing) isEnabled() bool { return b.interval > 0 }

// truncate returns the Unix time at which the interval of t starts.
func (b bucketing) truncate(t time.Time) int64 {
	_, offset := t.In(b.location).Zone()
	shift := time.Duration(offset) * time.Second
	start := t.UTC().Add(shift).Truncate(b.interval)
	if b.interval%day == 0 { // a day on which daylight saving time changes is not 24 hours long
		return time.Date(start.Year(), start.Month(), start.Day(), 0, 0, 0, 0, b.location).Unix()
	}
	return start.Add(-shift).Unix()
}

// newTimeline returns the timeline of counts, which are keyed by the results of truncate, or nil if there are none.
func (b bucketing) newTimeline(counts map[int64]int) *timeline {
	const targetBucketCount = 24
	if len(counts) == 0 {
		return nil
	}
	starts := slices.Sorted(maps.Keys(counts))
	span := time.Duration(starts[len(starts)-1]-starts[0]) * time.Second
	for _, widerInterval := range []time.Duration{5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day,
		7 * day} {
		if b.isAutomatic && span > b.interval*targetBucketCount {
			b.interval = widerInterval
		}
	}
	t := &timeline{Interval: formatInterval(b.interval)}
	for _, unix := range starts {
		start := time.Unix(b.truncate(time.Unix(unix, 0)), 0).In(b.location)
		if len(t.Buckets) == 0 || !t.Buckets[len(t.Buckets)-1].Start.Equal(start) {
			t.Buckets = append(t.Buckets, bucket{Start: start})
		}
		t.Buckets[len(t.Buckets)-1].Count += counts[unix]
	}
	return t
}

func formatInterval(interval time.Duration) string {
	switch {
	case interval%day == 0:
		return fmt.Sprintf("%dd", interval/day)
	case interval%time.Hour == 0:
		return fmt.Sprintf("%dh", interval/time.Hour)
	case interval%time.Minute == 0:
		return fmt.Sprintf("%dm", interval/time.Minute)
	}
	return fmt.Sprintf("%ds", interval/time.Second)
}
