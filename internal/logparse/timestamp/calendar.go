package timestamp

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"
)

// Options contains the user's settings for timestamps that omit a zone or have an ambiguous date.
type Options struct {
	Location *time.Location // nil means time.Local
	Order    DateOrder
}

// A Position orders the lines of one file.
type Position int64

// A Calendar converts the timestamps of one file to times. It is safe for concurrent use.
type Calendar struct {
	location *time.Location
	order    DateOrder
	modified time.Time
	years    []period // for timestamps without a year
	days     []period // for timestamps without a date; the value is the Unix day

	// OrderWarning is not empty if the file does not determine the order of its dates.
	OrderWarning string
	// HasInferredDates is set if the file has no dates, so that they are derived from its modification time.
	HasInferredDates bool

	zones sync.Map // zone name to *time.Location, or to the error of LoadZone
}

// A period is the year or the day of the lines from start to the start of the next period.
type period struct {
	start Position
	value int
}

func findPeriod(periods []period, position Position) int {
	index := sort.Search(len(periods), func(i int) bool { return periods[i].start > position })
	return periods[max(index-1, 0)].value
}

// NewCalendar returns a Calendar that completes each timestamp by itself, with the latest date up to modified.
// Inference builds one that uses the whole file.
func NewCalendar(options Options, modified time.Time) *Calendar {
	return &Calendar{location: cmp.Or(options.Location, time.Local), order: options.Order, modified: modified}
}

// Resolve returns the time of t, which is at position in the file. It returns the zero time if t is zero.
func (c *Calendar) Resolve(t *Timestamp, position Position) time.Time {
	switch {
	case t.IsZero():
		return time.Time{}
	case t.isEpoch:
		return time.Unix(int64(t.seconds), int64(t.nanos)).UTC()
	}
	zone := c.getZone(t)
	combine := func(d date) time.Time {
		return time.Date(d.year, time.Month(d.month), d.day, 0, 0, t.seconds, t.nanos, zone)
	}
	d := t.date
	switch {
	case t.isAmbiguous:
		d = c.applyOrder(t)
	case d.month == 0 && len(c.days) > 0:
		d = date{1970, 1, 1 + findPeriod(c.days, position)}
	case d.month == 0:
		d = getDate(c.modified.In(zone))
		if !combine(d).Before(c.modified.Add(time.Minute)) {
			d.day--
		}
	case d.year == 0 && len(c.years) > 0:
		d.year = findPeriod(c.years, position)
	case d.year == 0:
		latestTime := c.modified.Add(26 * time.Hour) // the writer's zone may differ from ours by that much
		d.year = latestTime.Year()
		if !combine(d).Before(latestTime) {
			d.year--
		}
	}
	return combine(d)
}

// applyOrder returns the date of t in the file's order or, if it is invalid in that order, in the most likely one.
func (c *Calendar) applyOrder(t *Timestamp) date {
	if d := c.order.apply(t.date); c.order != UnknownOrder && d.isValid() {
		return d
	}
	var inference orderInference
	inference.add(t)
	order, _ := inference.decide(c.modified)
	return order.apply(t.date)
}

func (c *Calendar) getZone(t *Timestamp) *time.Location {
	switch {
	case t.hasOffset && t.offset == 0:
		return time.UTC
	case t.hasOffset:
		return time.FixedZone("", t.offset)
	case t.zoneName == "":
		return c.location
	}
	cached, ok := c.zones.Load(t.zoneName)
	if !ok {
		zone, err := LoadZone(t.zoneName, c.location)
		cached = zone
		if err != nil {
			cached = err
		}
		c.zones.Store(t.zoneName, cached)
	}
	if zone, ok := cached.(*time.Location); ok {
		return zone
	}
	return c.location
}

// ZoneWarnings returns a warning for each zone name that Resolve could not interpret.
func (c *Calendar) ZoneWarnings() []string {
	var warnings []string
	for _, cached := range c.zones.Range {
		if err, ok := cached.(error); ok {
			name, offset := c.modified.In(c.location).Zone()
			warnings = append(warnings, fmt.Sprintf(
				"%v, so it was read as %s; start the logs server with --timezone, as in --timezone Asia/Shanghai",
				err, cmp.Or(name, (time.Duration(offset)*time.Second).String())))
		}
	}
	slices.Sort(warnings)
	return warnings
}
