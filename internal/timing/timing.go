// Package timing converts elapsed time to the unit that events and logs use.
package timing

import "time"

// MillisecondsSince returns the time since start as events give it: in milliseconds, to the microsecond.
func MillisecondsSince(start time.Time) float64 {
	return float64(time.Since(start).Microseconds()) / 1000
}
