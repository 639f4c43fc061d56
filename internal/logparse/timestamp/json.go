package timestamp

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// A keyRank is the likelihood that a field contains the time of its record, and not that of the record's subject.
type keyRank int8

const (
	notTime keyRank = iota
	messageKey
	secondaryKey
	primaryKey
)

func rankKey(key []byte) keyRank {
	switch string(key) {
	case "time", "ts", "timestamp", "@timestamp", "@t", "Timestamp", "TimeStamp", "Time", "asctime", "time_local",
		"time_iso8601", "timeMillis", "__REALTIME_TIMESTAMP", "StartUTC", "timeUnixNano", "time_unix_nano",
		"EdgeStartTimestamp", "TimeCreated", "TimeGenerated", "eventTime", "epochSecond", "$date", "_time":
		return primaryKey
	case "t", "T", "date", "datetime", "dateTime", "Date", "created", "created_at", "start_time", "instant", "logTime",
		"log_time", "observedTimeUnixNano", "receiveTimestamp":
		return secondaryKey
	case "message", "msg", "log", "text":
		return messageKey
	}
	return notTime
}

// IsTimeKey reports whether a JSON field named key usually contains the time of a log record.
func IsTimeKey(key []byte) bool { return rankKey(key) == primaryKey }

// findInJSON returns the timestamp in the highest-ranking field of object, which is nested depth levels deep.
func findInJSON(object []byte, depth int) Timestamp {
	var bestTimestamp Timestamp
	bestRank := notTime
	for key, value := range jsonfield.Fields(object) {
		rank := rankKey(key)
		if value.IsObject() && jsonfield.IsWrapperKey(key) {
			rank = messageKey
		}
		if rank <= bestRank {
			continue
		}
		t := parseJSONValue(value, depth)
		if t.IsZero() {
			continue
		}
		if !t.isEpoch && t.date.month == 0 { // the date may be a separate field
			day := jsonfield.Value{Raw: object}.Get("date").Text()
			if joined := FindInHeader(slices.Concat(day, []byte(" "), value.Text())); !joined.IsZero() {
				t = joined
			}
		}
		if rank == primaryKey {
			return t
		}
		bestTimestamp, bestRank = t, rank
	}
	return bestTimestamp
}

func parseJSONValue(value jsonfield.Value, depth int) Timestamp {
	const maxDepth = 3
	text := value.Raw
	switch {
	case value.IsObject() && depth < maxDepth:
		t := findInJSON(text, depth+1)
		if zone := value.Get("timezone").Text(); zone != nil && !t.hasOffset { // PHP's DateTime
			t.parseZoneName(append([]byte(" "), zone...), 0)
		}
		return t
	case value.IsString():
		text = value.Text()
	case bytes.ContainsAny(text, "eE"):
		number, _ := strconv.ParseFloat(string(text), 64)
		text = strconv.AppendFloat(nil, number, 'f', 6, 64)
	}
	if t := parseEpoch(text, 0); !t.IsZero() {
		return t
	}
	if ascii.HasPrefix(text, "/Date(") { // Windows PowerShell
		return parseEpoch(text, len("/Date("))
	}
	return findInText(text)
}
