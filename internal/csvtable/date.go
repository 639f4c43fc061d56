package csvtable

import "time"

// A dateFormat is a layout of package time. order is "dmy" or "mdy" if another format swaps its day and month.
type dateFormat struct{ layout, order string }

// listDateFormats returns the formats that are converted to ISO 8601, in which SQLite can sort and compute dates.
func listDateFormats() []dateFormat {
	return []dateFormat{
		{"2006-1-2", ""}, {"2006/1/2", ""}, {"2006.1.2", ""}, {"2006年1月2日", ""}, {"2.1.2006", ""},
		{"2 Jan 2006", ""}, {"2 January 2006", ""}, {"2-Jan-2006", ""}, {"2-Jan-06", ""},
		{"Jan 2, 2006", ""}, {"January 2, 2006", ""},
		{"2/1/2006", "dmy"}, {"1/2/2006", "mdy"}, {"2-1-2006", "dmy"}, {"1-2-2006", "mdy"},
		{"2/1/06", "dmy"}, {"1/2/06", "mdy"},
	}
}

// toISO converts cell, a date with an optional time of day, and reports whether it has this format.
func (f dateFormat) toISO(cell string) (string, bool) {
	if date, err := time.Parse(f.layout, cell); err == nil {
		return date.Format(time.DateOnly), true
	}
	for _, clock := range []string{" 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
		if date, err := time.Parse(f.layout+clock, cell); err == nil {
			if f.layout == "2006-1-2" && len(cell) >= len(time.DateTime) && cell[len(cell)-1] != 'M' {
				return cell, true // ISO 8601 already, perhaps with trailing zeros in its fraction
			}
			return date.Format(time.DateTime + ".999999999"), true
		}
	}
	return "", false
}
