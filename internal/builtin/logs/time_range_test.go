package logs

import (
	"testing"
	"time"
)

func TestParseTimeRangeAcceptsRelativeAndAbsoluteTimes(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for expected, values := range map[string][]string{
		"03-04 10:30": {"90m", "1h30m", "1.5 hours ago"},
		"03-04 10:00": {"last 2 hours", "2小时前"},
		"03-04 11:00": {"an hour ago", "now-1h"},
		"03-04 00:00": {"Today"},
		"03-03 09:30": {"yesterday 9:30", "yesterday 17:30 UTC+8"},
		"03-03 00:00": {"昨天"},
		"03-04 09:15": {"09:15", "01:15 PST"},
		"01-02 00:00": {"2026/1/2", "Jan 2, 2026", "2026年1月2日"},
		"01-01 16:00": {"2026-01-02 Asia/Shanghai", "2026-01-02 UTC+8"},
		"01-02 03:04": {"2026-01-02T03:04", "Jan 2 03:04:05", "2026-01-02 03:04 UTC"},
		"01-02 15:04": {
			"2026-01-02 3:04 pm", "2026-01-02 17:04 CEST", "2026-01-02 17:04:00 cest", "2026-01-02 18:04 GMT+3",
			"2026-01-02 10:04 America/New_York", "2026-01-02 23:04 +08:00", "2026-01-02 23:04:00 UTC+8",
			"2026-01-02 23:04 北京时间", "2026年1月2日 下午3:04", "2026-01-02T16:04:00+01:00[Europe/Paris]", "1767366240",
		},
		"": {"soon", "5", "2026-13-01", "2026-02-30 10:00", "2026-01-02 10:00 Mars/Olympus", "01/02/26 10:00"},
	} {
		for _, value := range values {
			got, err := parseTimeRange(value, now)
			if (err != nil) != (expected == "") || err == nil && got.start.UTC().Format("01-02 15:04") != expected {
				t.Errorf("%q: got %v, %v; expected %q", value, got.start, err, expected)
			}
		}
	}
}
