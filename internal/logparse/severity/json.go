package severity

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// maxJSONDepth limits the search through nested objects and JSON that is encoded in a string.
const maxJSONDepth = 3

// IsLevelKey reports whether a JSON field named key contains the level of its record.
func IsLevelKey(key []byte) bool {
	switch string(key) {
	case "level", "lvl", "severity", "levelname", "level_name", "log.level", "loglevel", "logLevel", "LogLevel",
		"log_level", "Level", "LEVEL", "@l", "@level", "severity_text", "severityText", "SeverityText", "s", "L",
		"Severity", "error_severity", "LevelDisplayName", "messageType", "levelName":
		return true
	}
	return false
}

// findInJSON returns the level of a JSON record that is nested depth levels deep.
func findInJSON(object []byte, depth int) Classification {
	var bestClassification, proxyStatus Classification
	var message jsonfield.Value
	for key, value := range jsonfield.Fields(object) {
		found := Classification{Start: value.Offset, End: value.Offset + len(value.Raw)}
		switch string(key) {
		case "PRIORITY":
			if priority, ok := value.Int(); ok {
				found.Source, found.Level = Priority, fromPriority(priority)
			}
		case "status", "status_code", "statusCode", "response_code", "http_status":
			found = parseStatusField(value, 0)
		case "DownstreamStatus", "EdgeResponseStatus", "elb_status_code":
			proxyStatus = parseStatusField(value, 0)
		case "httpRequest":
			proxyStatus = parseStatusField(value.Get("status"), value.Offset)
		case "severityNumber", "SeverityNumber", "severity_number": // OpenTelemetry has four numbers for each level
			found.Source, found.Level = Derived, parseLevelName(bytes.TrimPrefix(value.Text(),
				[]byte("SEVERITY_NUMBER_")))
			if number, ok := value.Int(); ok && number <= 24 {
				found.Level = Level((number + 3) / 4) //nolint:gosec // 0 to 6
			}
		case "@mt", "@m": // Serilog's compact format omits the level Information
			found.Source, found.Level = Derived, Info
		case "tags": // Kibana and hapi
			found.Source = Derived
			for tag := range value.Elements() {
				if name := tag.Text(); len(name) > 3 {
					found.Level = max(found.Level, Parse(name))
				}
			}
		case "message", "msg", "MESSAGE", "body", "text", "textPayload":
			message = value
		default:
			if IsLevelKey(key) {
				found.Level, found.Source = parseLevelField(object, key, value)
			} else if value.IsObject() && jsonfield.IsWrapperKey(key) && depth < maxJSONDepth {
				found.Level, found.Source = findInWrapper(key, value, depth)
			}
		}
		if found.Level != None && found.Source > bestClassification.Source {
			bestClassification = found
		}
		if bestClassification.Source == Label {
			break
		}
	}
	// proxies log every request at one level
	if proxyStatus.Level != None && proxyStatus.Level >= bestClassification.Level {
		return proxyStatus
	}
	if bestClassification.Source <= Priority && depth < maxJSONDepth {
		if level := findInMessage(message, depth); level != None && level != bestClassification.Level {
			return Classification{Level: level, Source: Derived}
		}
	}
	return bestClassification
}

func findInWrapper(key []byte, wrapper jsonfield.Value, depth int) (Level, Source) {
	nested := findInJSON(wrapper.Raw, depth+1)
	switch {
	case nested.Source < Derived:
		return None, Keywords
	case string(key) == "log": // Elastic Common Schema
		return nested.Level, Label
	}
	return nested.Level, Derived
}

// findInMessage returns the explicit level of another logger's output that is stored in a message field.
func findInMessage(message jsonfield.Value, depth int) Level {
	text := message.Raw
	if !message.IsObject() {
		text, _, _ = bytes.Cut(message.Text(), []byte("\n"))
	}
	if jsonfield.IsObject(text) {
		return findInJSON(text, depth+1).Level
	}
	return FindExplicit(text).Level
}

func parseStatusField(value jsonfield.Value, base int) Classification {
	code, _ := value.Int()
	return Classification{FromStatus(code), Status, base + value.Offset, base + value.Offset + len(value.Raw)}
}

// parseLevelName ignores a numeric suffix, as in slog's INFO+2 and PostgreSQL's DEBUG1.
func parseLevelName(name []byte) Level {
	return Parse(bytes.TrimRight(bytes.TrimSpace(name), "+-0123456789"))
}

func parseLevelField(object, key []byte, value jsonfield.Value) (Level, Source) {
	if value.IsObject() { // Loguru
		return parseLevelName(value.Get("name").Text()), Derived
	}
	number, isNumber := value.Int()
	switch {
	case !isNumber:
		return parseLevelName(value.Text()), Label
	case len(key) == 1:
		return None, Label
	case number < 10:
		return fromSmallNumber(object, number), Derived
	case number < 100: // pino and bunyan
		return Level(min(number/10, int(Fatal))), Label //nolint:gosec // 1 to 6
	}
	return Level(min(number/100+1, int(Fatal))), Label //nolint:gosec // Monolog; 2 to 6
}

// fromSmallNumber converts a level below 10. Other fields of object identify the scale; the default is syslog's.
func fromSmallNumber(object []byte, number int) Level {
	for key := range jsonfield.Fields(object) {
		switch {
		case string(key) == "reqId": // Nextcloud and ownCloud
			return [...]Level{Debug, Info, Warn, Error, Fatal}[min(number, 4)]
		case ascii.IsAny(key, "providername"): // Windows events
			return [...]Level{Info, Fatal, Error, Warn, Info, Trace}[min(number, 5)]
		}
	}
	return fromPriority(number)
}
