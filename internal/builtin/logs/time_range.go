package logs

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// A timeRange is the half-open interval that a since or until argument names: a day, a minute or an instant.
type timeRange struct {
	start, end time.Time
	warning    string
}

// parseTimeRange parses a since or until argument. A time without a zone is in the location of now.
func parseTimeRange(value string, now time.Time) (timeRange, error) {
	text, zone, warning := cutZone(strings.TrimSpace(value), now.Location())
	r, ok := parseLocalTimeRange(strings.ToLower(text), now.In(zone))
	if !ok {
		return r, fmt.Errorf("cannot parse the time %q; write it as 2h, 3d, yesterday, 2026-01-31, "+
			"2026-01-31 15:04, 2026-01-31 15:04 Asia/Shanghai or in RFC 3339", value)
	}
	r.warning = warning
	return r, nil
}

// cutZone removes a trailing zone name from text, and returns that zone or else local.
func cutZone(text string, localZone *time.Location) (rest string, zone *time.Location, warning string) {
	groups := regexp.MustCompile(`^(.*\S)(?:\s+[\[(]?|[\[(])([A-Za-z][\w/+:-]{2,}|北京时间)[\])]?$`).FindStringSubmatch(text)
	if groups == nil {
		return text, localZone, ""
	}
	zone, err := timestamp.LoadZone(strings.Replace(groups[2], "北京时间", "Asia/Shanghai", 1), localZone)
	switch {
	case err == nil:
		return groups[1], zone, ""
	case errors.Is(err, timestamp.ErrAmbiguousZone):
		return groups[1], localZone, fmt.Sprintf(
			"%v, so it was read as the server's zone; write an offset such as UTC+8",
			err)
	}
	return text, localZone, ""
}

func parseLocalTimeRange(text string, now time.Time) (r timeRange, ok bool) {
	if text == "now" || text == "现在" {
		return timeRange{start: now, end: now}, true
	}
	if relativeTime, ok := parseRelativeTime(text); ok {
		return timeRange{start: now.Add(-relativeTime), end: now.Add(-relativeTime)}, true
	}
	for word, daysAgo := range map[string]int{"today": 0, "yesterday": 1, "今天": 0, "昨天": 1, "前天": 2} {
		if clock, ok := strings.CutPrefix(text, word); ok {
			text = strings.TrimSpace(now.AddDate(0, 0, -daysAgo).Format(time.DateOnly) + " " + strings.TrimSpace(clock))
		}
	}
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2006年1月2日", "Jan 2 2006", "Jan 2, 2006", "January 2, 2006",
		"January 2 2006", "2 Jan 2006", "2 January 2006",
	} {
		if day, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return timeRange{start: day, end: day.AddDate(0, 0, 1)}, true
		}
	}
	if regexp.MustCompile(`^\d\d?:\d\d$`).MatchString(text) {
		text = now.Format(time.DateOnly) + " " + text
	}
	parsed := timestamp.Parse([]byte(strings.ToUpper(text)))
	// Trailing text could be an unknown zone, and 01/02/2026 could be either of two days.
	if parsed.IsZero() || strings.TrimSpace(text[min(parsed.End, len(text)):]) != "" ||
		regexp.MustCompile(`^\d\d?/\d\d?/\d`).MatchString(text) {
		return r, false
	}
	r.start = timestamp.NewCalendar(timestamp.Options{Location: now.Location()}, now).Resolve(&parsed, 0)
	switch {
	case r.start.Nanosecond() > 0:
		r.end = r.start.Add(time.Nanosecond)
	case regexp.MustCompile(`(^|[ t午])\d\d?:\d\d($|[^:])`).MatchString(text):
		r.end = r.start.Add(time.Minute)
	default:
		r.end = r.start.Add(time.Second)
	}
	return r, true
}

// parseRelativeTime parses durations such as 2h, 1h30m, "3 days ago", "last week" and 2小时前.
func parseRelativeTime(text string) (total time.Duration, ok bool) {
	text = regexp.MustCompile(`^(now ?-|-|(the )?(last|past) |最近|过去)|( ago|前)$`).ReplaceAllString(text, "")
	term := regexp.MustCompile(`^\s*(\d+(?:\.\d+)?|an? )?\s*个?(\pL+)\s*`)
	for text != "" {
		groups := term.FindStringSubmatch(text)
		if groups == nil || parseUnit(groups[2]) == 0 {
			return 0, false
		}
		count, err := strconv.ParseFloat(groups[1], 64)
		if err != nil {
			count = 1
		}
		const century = 100 * 365 * 24 * time.Hour // a Duration ends at 292 years
		total = min(total+time.Duration(min(count*float64(parseUnit(groups[2])), float64(century))), century)
		text, ok = text[len(groups[0]):], true
	}
	return total, ok
}

func parseUnit(name string) time.Duration {
	switch name {
	case "s", "sec", "secs", "second", "seconds", "秒":
		return time.Second
	case "m", "min", "mins", "minute", "minutes", "分钟":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours", "小时":
		return time.Hour
	case "d", "day", "days", "天":
		return day
	case "w", "week", "weeks", "周":
		return 7 * day
	case "mo", "month", "months", "月":
		return 30 * day
	case "y", "year", "years":
		return 365 * day
	}
	return 0
}
