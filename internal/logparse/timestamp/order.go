package timestamp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A DateOrder is the order of the fields in a numeric date such as 01/02/26.
type DateOrder int8

// The date orders. UnknownOrder means that the order is inferred from the file.
const (
	UnknownOrder DateOrder = iota
	MonthFirst
	DayFirst
	YearFirst
)

func (o DateOrder) String() string { return [...]string{"", "mdy", "dmy", "ymd"}[o] }

// ParseDateOrder parses mdy, dmy or ymd. An empty name is UnknownOrder.
func ParseDateOrder(name string) (DateOrder, error) {
	for order := range YearFirst + 1 {
		if strings.EqualFold(name, order.String()) {
			return order, nil
		}
	}
	return 0, fmt.Errorf("unknown date order %q; use mdy, dmy or ymd", name)
}

// apply interprets the fields of written, which are in the order of the text. The result may be invalid.
func (o DateOrder) apply(written date) date {
	first, second, third := written.year, written.month, written.day
	d := written
	switch o {
	case MonthFirst:
		d = date{third, first, second}
	case DayFirst:
		d = date{third, second, first}
	default:
	}
	if d.year < 100 {
		d.year += 2000
	}
	return d
}

// An orderCandidate accumulates the evidence for one order over the distinct consecutive dates of a file.
type orderCandidate struct {
	order         DateOrder
	invalidCount  int
	backwardCount int
	distance      int // in hours, the sum of the steps between consecutive dates
	last          time.Time
}

// An orderInference decides the order of the ambiguous dates in one file.
type orderInference struct {
	candidates [3]orderCandidate
	previous   Timestamp
}

func (o *orderInference) add(t *Timestamp) {
	if t.date == o.previous.date {
		return
	}
	o.previous = *t
	for i := range o.candidates {
		c := &o.candidates[i]
		c.order = MonthFirst + DateOrder(i) //nolint:gosec // i is less than 3
		d := c.order.apply(t.date)
		if !d.isValid() || c.order == MonthFirst && t.isDotted && DayFirst.apply(t.date).isValid() {
			c.invalidCount++
			continue
		}
		current := d.toTime(time.UTC)
		if !c.last.IsZero() {
			c.distance += int(current.Sub(c.last).Abs().Hours())
			if current.Before(c.last) {
				c.backwardCount++
			}
		}
		c.last = current
	}
}

// isDecided reports whether only one order makes every date valid.
func (o *orderInference) isDecided() bool {
	validCount := 0
	for _, c := range o.candidates {
		if c.invalidCount == 0 {
			validCount++
		}
	}
	return validCount == 1
}

// decide returns the most likely order, given the file's modification time. isCertain is false if another order
// is equally consistent with the file and gives different dates.
func (o *orderInference) decide(modified time.Time) (order DateOrder, isCertain bool) {
	const tolerance = 48 * time.Hour
	penalize := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	compareEvidence := func(a, b orderCandidate) int {
		return cmp.Or(
			cmp.Compare(a.invalidCount, b.invalidCount),
			cmp.Compare(a.backwardCount, b.backwardCount),
			cmp.Compare(penalize(a.last.Sub(modified) > tolerance), penalize(b.last.Sub(modified) > tolerance)),
			cmp.Compare(penalize(modified.Sub(a.last) > tolerance), penalize(modified.Sub(b.last) > tolerance)))
	}
	candidates := o.candidates
	slices.SortStableFunc(candidates[:], func(a, b orderCandidate) int {
		return cmp.Or(compareEvidence(a, b), cmp.Compare(a.distance, b.distance),
			cmp.Compare(penalize(o.previous.isTwelveHour && a.order != MonthFirst),
				penalize(o.previous.isTwelveHour && b.order != MonthFirst)),
			cmp.Compare(a.last.Sub(modified).Abs(), b.last.Sub(modified).Abs()))
	})
	bestCandidate := candidates[0]
	hasRival := slices.ContainsFunc(candidates[1:], func(c orderCandidate) bool {
		return compareEvidence(bestCandidate, c) == 0 &&
			(!c.last.Equal(bestCandidate.last) || c.distance != bestCandidate.distance)
	})
	return bestCandidate.order, !hasRival
}
