package timestamp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Windows and minimal containers have no zone database

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// parseOffset parses Z, UTC, GMT and a numeric offset at line[i], and returns the end offset.
func (t *Timestamp) parseOffset(line []byte, i int) int {
	after := ascii.SkipAny(line, i, "z", " utc", " gmt")
	followsUTC := after > i+1
	if after > i && !ascii.IsLetter(ascii.At(line, after)) {
		t.hasOffset, i = true, after
	}
	at := i
	if ascii.At(line, at) == ' ' {
		at++
	}
	sign := ascii.At(line, at)
	if sign != '+' && sign != '-' {
		return i
	}
	n, end := ascii.ParseInt(line, at+1)
	switch digitCount := end - at - 1; {
	case digitCount == 2, digitCount == 1 && followsUTC && at == after:
		n *= 100
		if ascii.MatchesLayout(line[end:], ":00") {
			minutes, _ := ascii.ParseInt(line[:end+3], end+1)
			n, end = n+minutes, end+3
		}
	case digitCount != 4:
		return i
	}
	if n > 1400 || n%100 > 45 {
		return i
	}
	t.hasOffset, t.offset = true, n/100*3600+n%100*60
	if sign == '-' {
		t.offset = -t.offset
	}
	return end
}

// parseZoneName parses an abbreviation or an IANA name after the separator at line[at], and returns its end offset,
// or at if there is none.
func (t *Timestamp) parseZoneName(line []byte, at int) int {
	start := ascii.Span(line, at, func(c byte) bool { return c == ' ' || c == '[' || c == '(' })
	if t.hasOffset || start > at+2 || !ascii.IsUpper(ascii.At(line, start)) {
		return at
	}
	end := ascii.Span(line, start, func(c byte) bool { return ascii.IsAlnum(c) || c == '_' })
	if ascii.At(line, end) == '/' && ascii.IsAny(line[start:end], "africa", "america", "antarctica", "asia", "atlantic",
		"australia", "europe", "indian", "pacific", "etc", "us", "canada") {
		end = ascii.Span(line, end, func(c byte) bool { return ascii.IsAlnum(c) || ascii.OneOf(c, "/_-+") })
	} else if _, kind := lookUpAbbreviation(line[start:end]); kind == unknownZone {
		return at
	}
	t.zoneName = string(line[start:end])
	return end
}

type abbreviationKind int8

const (
	unknownZone abbreviationKind = iota
	ambiguousZone
	uniqueZone
)

// lookUpAbbreviation returns the offset of a zone abbreviation in minutes east of UTC.
func lookUpAbbreviation(name []byte) (minutes int, kind abbreviationKind) {
	switch string(name) {
	case "CST", "IST", "AST", "GST", "SST":
		return 0, ambiguousZone
	case "UTC", "GMT", "WET":
	case "BST", "CET", "MET", "MEZ", "WEST", "WAT":
		minutes = 60
	case "CEST", "MEST", "MESZ", "EET", "SAST", "CAT":
		minutes = 2 * 60
	case "EEST", "MSK", "EAT", "IDT", "TRT":
		minutes = 3 * 60
	case "PKT":
		minutes = 5 * 60
	case "WIB", "ICT":
		minutes = 7 * 60
	case "HKT", "SGT", "AWST", "PHT", "MYT", "WITA":
		minutes = 8 * 60
	case "JST", "KST", "WIT":
		minutes = 9 * 60
	case "ACST":
		minutes = 9*60 + 30
	case "AEST":
		minutes = 10 * 60
	case "ACDT":
		minutes = 10*60 + 30
	case "AEDT":
		minutes = 11 * 60
	case "NZST":
		minutes = 12 * 60
	case "NZDT":
		minutes = 13 * 60
	case "NDT":
		minutes = -2*60 - 30
	case "ADT", "BRT", "ART":
		minutes = -3 * 60
	case "NST":
		minutes = -3*60 - 30
	case "EDT":
		minutes = -4 * 60
	case "EST", "CDT":
		minutes = -5 * 60
	case "MDT":
		minutes = -6 * 60
	case "MST", "PDT":
		minutes = -7 * 60
	case "PST", "AKDT":
		minutes = -8 * 60
	case "AKST":
		minutes = -9 * 60
	case "HST":
		minutes = -10 * 60
	default:
		return 0, unknownZone
	}
	return minutes, uniqueZone
}

// ErrAmbiguousZone is the error for an abbreviation that several zones use.
var ErrAmbiguousZone = errors.New("is ambiguous")

// LoadZone returns the zone that name denotes: an IANA name, an offset such as +08:00 or UTC+8, or an abbreviation.
// If local uses the abbreviation, it determines the offset. Otherwise an ambiguous abbreviation is an error.
func LoadZone(name string, localZone *time.Location) (*time.Location, error) {
	var t Timestamp
	if text := []byte(" " + name); t.parseOffset(text, 0) == len(text) || strings.EqualFold(name, "z") {
		return time.FixedZone("", t.offset), nil
	}
	abbreviation := bytes.ToUpper([]byte(name))
	for _, month := range []time.Month{time.January, time.July} {
		localName, offset := time.Date(time.Now().Year(), month, 1, 0, 0, 0, 0, localZone).Zone()
		if localName == string(abbreviation) {
			return time.FixedZone(localName, offset), nil
		}
	}
	switch minutes, kind := lookUpAbbreviation(abbreviation); kind {
	case uniqueZone:
		return time.FixedZone(string(abbreviation), minutes*60), nil
	case ambiguousZone:
		return nil, fmt.Errorf("time zone %s %w", abbreviation, ErrAmbiguousZone)
	default:
		location, err := time.LoadLocation(name)
		if err != nil || name == "" {
			return nil, fmt.Errorf("time zone %s is unknown", name)
		}
		return location, nil
	}
}
