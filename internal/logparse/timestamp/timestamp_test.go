package timestamp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func resolve(line string, options Options, modified time.Time) time.Time {
	parsed := Parse([]byte(line))
	return NewCalendar(options, modified).Resolve(&parsed, 0)
}

func TestParseAcceptsCommonForms(t *testing.T) {
	// The test's zone is UTC+1, so the expected hour is 15 for a line with a zone and 14 for one without.
	options := Options{Location: time.FixedZone("", 3600)}
	modified := time.Date(2026, 2, 10, 12, 0, 0, 0, time.UTC)
	for expected, lines := range map[string][]string{
		"2026-01-02T15:04:05Z": {
			"2026-01-02T15:04:05Z x", "2026-01-02 23:04:05 +0800 x", "2026-01-02T09:34:05-05:30",
			"h - - [02/Jan/2026:08:04:05 -0700]", "1767366245 x", `{"id":"12:00:00","ts":1767366245000}`,
			"2026-01-02 17:04:05 CEST [1]", "2026-01-02 07:04:05 PST x", "2026-01-02 18:04:05 MSK",
			"2026-01-02 18:04:05 GMT+3 x", "2026-01-02 20:34:05 UTC+5:30", "2026-01-02 10:04:05 America/New_York x",
			"Fri Jan 02 07:04:05 PST 2026", "2026-01-02T16:04:05[Europe/Paris]", "20260102T150405Z x",
			"level=info ts=1767366245 msg=x", "type=AVC msg=audit(1767366245.000:7): x", "@400000006957de6f00000000 x",
			`{"date":"2020-05-06 07:08:09","created":1500000000,"time":"2026-01-02T15:04:05Z"}`,
			`{"t":{"$date":"2026-01-02T15:04:05.000+00:00"}}`, `{"ts":1.767366245e+09}`,
			`{"instant":{"epochSecond":1767366245}}`, `{"TimeCreated":"\/Date(1767366245000)\/"}`,
			`{"datetime":{"date":"2026-01-02 23:04:05.000000","timezone":"Asia/Shanghai"}}`,
		},
		"2026-01-02T15:04:05.25Z": {"2026-01-02 15:04:05,25 UTC", "[1767366245.25] x"},
		"2026-01-02T14:04:05Z": {
			"2026/01/02 15:04:05", "26/01/02 15:04:05", "260102 150405 x", "20260102-15:4:5:0|x", "260102 15:04:05 x",
			"Jan 2, 2026 3:04:05 PM x", "[Fri Jan 02 15:04:05 2026]", "02.01.2026 15:04:05", "E0102 15:04:05.000 x",
			"2026-01-02 15:04:05 - 12 rows", "02 Jan 15:04:05 x", "2026年1月2日 下午3:04:05 x", "2026年1月2日 15时04分05秒",
			"02-JAN-26 03.04.05.000 PM", "2026-01-02-15.04.05.000 x", "2026-01-02\t15:04:05\tx",
			`{"date":"2026-01-02","time":"15:04:05"}`,
		},
		"2026-01-15T14:04:05Z": {
			"01/15/2026 15:04:05", "01/15/26 15:04:05", "15/01/26 15:04:05", "15-JAN-26 15:04:05", "1/15/26 3:04:05 PM",
		},
		"2026-02-09T14:04:05Z": {"02/09/2026 15:04:05", "09/02/2026 15:04:05", "[15:04:05] x"},
		"2025-12-31T14:04:05Z": {"Dec 31 15:04:05 host"},
		"0001-01-01T00:00:00Z": {
			"", "took 15:04:05", "order 1767366245 failed", "10.0.0.1:8080", "mac 00:11:22:33", "2026-02-30 15:04:05",
			"10.10.10.10.20.30 x",
		},
	} {
		for _, line := range lines {
			if got := resolve(line, options, modified).UTC().Format(time.RFC3339Nano); got != expected {
				t.Errorf("%q: got %s, expected %s", line, got, expected)
			}
		}
	}
}

func TestAmbiguousAbbreviationNeedsMatchingZone(t *testing.T) {
	parsed := Parse([]byte("2026-01-02 12:00:00 CST x"))
	for name, expected := range map[string]string{"Asia/Shanghai": "4 0", "America/Chicago": "18 0", "UTC": "12 1"} {
		location, err := LoadZone(name, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		calendar := NewCalendar(Options{Location: location}, time.Now())
		hour := calendar.Resolve(&parsed, 0).UTC().Hour()
		if got := fmt.Sprint(hour, len(calendar.ZoneWarnings())); got != expected {
			t.Errorf("%s: got hour and warning count %s, expected %s", name, got, expected)
		}
	}
}

// inferDates returns the date of each line, and the calendar of a file with these lines.
func inferDates(lines []string, modified time.Time) ([]string, *Calendar) {
	inference := NewInference(Options{Location: time.UTC}, modified)
	for i, line := range lines {
		inference.Add(new(Parse([]byte(line))), Position(i))
	}
	calendar := inference.Finish()
	var dates []string
	for i, line := range lines {
		dates = append(dates, calendar.Resolve(new(Parse([]byte(line))), Position(i)).Format(time.DateOnly))
	}
	return dates, calendar
}

func TestInferenceCompletesDatesFromWholeFile(t *testing.T) {
	modified := time.Date(2026, 7, 3, 18, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		lines, expected string
		isAmbiguous     bool
	}{
		{"01/07/2026 10:00:00|01/13/2026 10:00:00", "2026-01-07 2026-01-13", false},
		{"01/07/2025 10:00:00|13/07/2025 10:00:00", "2025-07-01 2025-07-13", false},
		{"01/02/2025 10:00:00|01/03/2025 10:00:00|02/01/2025 10:00:00", "2025-01-02 2025-01-03 2025-02-01", false},
		{"03/07/2026 10:00:00", "2026-07-03", false},
		{"03/04/2025 10:00:00|04/04/2025 10:00:00", "2025-04-03 2025-04-04", true},
		{"Mar  1 10:00:00|Dec 31 10:00:00|Mar  1 10:00:00|Feb  2 10:00:00|Jul  1 10:00:00",
			"2025-03-01 2025-12-31 2026-03-01 2026-02-02 2026-07-01", false},
		{"May  1 10:00:00|Jan  1 00:00:09|May  2 10:00:00", "2026-05-01 2026-01-01 2026-05-02", false},
		{"09:00:00|15:00:00|09:00:00|15:00:00|09:00:00", "2026-07-01 2026-07-01 2026-07-02 2026-07-02 2026-07-03",
			false},
		{"23:59:58|00:00:01|23:59:59|00:00:02", "2026-07-02 2026-07-03 2026-07-02 2026-07-03", false},
		{"2024-05-06 08:00:00|09:00:00|08:00:00", "2024-05-06 2024-05-06 2024-05-07", false},
	} {
		dates, calendar := inferDates(strings.Split(c.lines, "|"), modified)
		if strings.Join(dates, " ") != c.expected || (calendar.OrderWarning != "") != c.isAmbiguous {
			t.Errorf("%s: got %v, %q", c.lines, dates, calendar.OrderWarning)
		}
	}
}

func TestInferenceRecoversChronologicalFile(t *testing.T) {
	maxSteps := map[string]time.Duration{
		time.Stamp: 1000 * time.Hour, time.TimeOnly: 20 * time.Hour, "01/02/2006 15:04:05": 1000 * time.Hour,
		"02/01/06 15:04:05": 1000 * time.Hour, "06/01/02 15:04:05": 1000 * time.Hour,
	}
	layouts := []string{time.Stamp, time.TimeOnly, "01/02/2006 15:04:05", "02/01/06 15:04:05", "06/01/02 15:04:05"}
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SampledFrom(layouts).Draw(t, "layout")
		current := time.Unix(rapid.Int64Range(1_740_000_000, 1_760_000_000).Draw(t, "start"), 0).UTC()
		var lines, expected []string
		for _, step := range rapid.SliceOfN(rapid.Int64Range(0, int64(maxSteps[layout].Seconds())), 1, 20).Draw(t,
			"steps") {
			current = current.Add(time.Duration(step) * time.Second)
			lines, expected = append(lines, current.Format(layout)), append(expected, current.Format(time.DateOnly))
		}
		dates, calendar := inferDates(lines, current)
		if !slices.Equal(dates, expected) && calendar.OrderWarning == "" {
			t.Fatalf("got %v, expected %v", dates, expected)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"Fri Jan 02 07:04:05 PST 2026", `{"date":"1/2/26","time":"3:04:05 PM GMT+3"}`, "2026年1月2日 下午3时04分05秒",
		"02-JAN-26 03.04.05", "@400000006957de6f00000000", "260102 150405.1Z",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if end := FindInHeader(line).End; end > len(line) {
			t.Errorf("the timestamp ends at %d of %d", end, len(line))
		}
		parsed := Parse(line)
		if NewCalendar(Options{}, time.Unix(1e9, 0)).Resolve(&parsed, 0).IsZero() && parsed.isEpoch {
			t.Errorf("%q has Unix time but resolves to zero", line)
		}
	})
}
