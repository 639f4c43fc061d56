package timestamp

import (
	"fmt"
	"time"
)

const (
	secondsPerDay  = 24 * 60 * 60
	daysPerYear    = 12 * 31 // dates are compared as if each month had 31 days
	maxYearCount   = 10      // a file with more year rollovers is not in chronological order
	maxPeriodCount = 1 << 16
)

// An Inference builds the Calendar of a file from its timestamps, which must be added in file order.
type Inference struct {
	calendar    *Calendar
	order       orderInference
	years, days rolloverTracker
	firstDay    int // the Unix day of the first line without a date, if a preceding line gives it; otherwise 0
	datedCount  int
}

// NewInference returns an Inference for a file that was last written at modified.
func NewInference(options Options, modified time.Time) *Inference {
	return &Inference{calendar: NewCalendar(options, modified)}
}

// A rolloverTracker counts how often a cyclic value, the time of day or the day of the year, starts again.
type rolloverTracker struct {
	periods  []period // numbered from 0
	previous int
	last     Timestamp
	count    int
}

// add records value, which is less than cycle. A step back by at most tolerance is a line that is out of order.
func (r *rolloverTracker) add(t *Timestamp, position Position, value, cycle, tolerance int) {
	step := 0
	switch {
	case value < r.previous-tolerance:
		step = 1
	case value-r.previous >= cycle-tolerance && len(r.periods) > 1:
		step = -1
	}
	if len(r.periods) == 0 {
		r.periods = append(r.periods, period{position, 0})
	} else if step != 0 && len(r.periods) < maxPeriodCount {
		r.periods = append(r.periods, period{position, r.getLastPeriod() + step})
	}
	r.previous, r.last = value, *t
	r.count++
}

func (r *rolloverTracker) getLastPeriod() int { return r.periods[len(r.periods)-1].value }

// shiftPeriods returns the periods with first as the value of the first one.
func (r *rolloverTracker) shiftPeriods(first int) []period {
	for i := range r.periods {
		r.periods[i].value += first
	}
	return r.periods
}

// Add records the timestamp t at position.
func (n *Inference) Add(t *Timestamp, position Position) {
	switch {
	case t.IsZero():
	case t.isAmbiguous:
		n.order.add(t)
		n.datedCount++
	case t.IsComplete():
		if n.days.count == 0 {
			n.firstDay = getUnixDay(n.calendar.Resolve(t, position))
		}
		n.datedCount++
	case t.date.month == 0:
		tolerance := 60
		if t.seconds >= 3600 && n.days.previous < 3*3600 { // the end of daylight saving time repeats an hour
			tolerance = 3600
		}
		n.days.add(t, position, t.seconds, secondsPerDay, tolerance)
	case t.date.month == 1 && t.date.day == 1 && n.years.last.date.month > 1 && n.years.last.date.month < 11:
		// A machine that boots without a clock logs January 1.
	default:
		n.years.add(t, position, (t.date.month-1)*31+t.date.day-1, daysPerYear, 30)
	}
}

func getUnixDay(t time.Time) int { return int(getDate(t).toTime(time.UTC).Unix() / secondsPerDay) }

// NeedsMore reports whether the rest of the file could change the Calendar.
func (n *Inference) NeedsMore() bool {
	isOrderOpen := !n.order.previous.IsZero() && n.calendar.order == UnknownOrder && !n.order.isDecided()
	return isOrderOpen || n.years.count+n.days.count > n.datedCount
}

// Finish returns the Calendar. The Inference must not be used afterwards.
func (n *Inference) Finish() *Calendar {
	c := n.calendar
	if !n.order.previous.IsZero() && c.order == UnknownOrder {
		order, isCertain := n.order.decide(c.modified)
		c.order = order
		if !isCertain {
			c.OrderWarning = fmt.Sprintf("the order of day and month is ambiguous; the last date was read as %s "+
				"(--date-order %s)", order.apply(n.order.previous.date).toTime(time.UTC).Format(time.DateOnly), order)
		}
	}
	if n.years.count > n.datedCount && n.years.getLastPeriod() <= maxYearCount {
		c.years = n.years.shiftPeriods(c.Resolve(&n.years.last, 0).Year() - n.years.getLastPeriod())
	}
	if n.days.count > n.datedCount {
		if n.firstDay == 0 {
			n.firstDay = getUnixDay(c.Resolve(&n.days.last, 0)) - n.days.getLastPeriod()
			c.HasInferredDates = true
		}
		c.days = n.days.shiftPeriods(n.firstDay)
	}
	return c
}
