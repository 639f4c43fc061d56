package arguments

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxSampleValues bounds the size of a sample, since a schema may be recursive.
const maxSampleValues = 200

// An InvalidSample is a tool's arguments with one violation of its schema, which Reason describes.
type InvalidSample struct {
	Arguments []byte
	Reason    string
}

// BuildSample returns a value for each required argument of inputSchema. It prefers the schema's examples, defaults
// and enum values, and does not try to satisfy a pattern.
func BuildSample(inputSchema []byte) []byte {
	return expandSchema(inputSchema, inputSchema).buildSampleObject(new(maxSampleValues))
}

// BuildInvalidSamples returns the variants of BuildSample, if inputSchema allows them, that lack a required argument
// and that have an argument of the wrong type.
func BuildInvalidSamples(inputSchema []byte) (samples []InvalidSample) {
	s, validSample := expandSchema(inputSchema, inputSchema), BuildSample(inputSchema)
	names, required := s.listPropertyNames(), getRequiredNames(inputSchema)
	index := slices.IndexFunc(required, func(name string) bool {
		// Many servers apply the default of a required argument.
		return slices.Contains(names, name) && s.getProperty(name).getKeywordValues("default") == nil
	})
	if index >= 0 {
		samples = append(samples, InvalidSample{
			rawjson.Set(validSample, required[index], nil), fmt.Sprintf("the required %q is missing", required[index]),
		})
	}
	for _, name := range slices.Concat(required, names) {
		// A lenient server converts between scalars, but none can convert an object.
		property := s.getProperty(name)
		if types := property.listTypes(); types != nil && !slices.Contains(types, "object") &&
			!property.hasUntypedAlternative() {
			return append(samples, InvalidSample{
				rawjson.Set(validSample, name, []byte(`{"invalid":true}`)),
				fmt.Sprintf("%q is an object, and its type is %s", name, strings.Join(types, " or ")),
			})
		}
	}
	return samples
}

func (s schema) buildSampleObject(remainingValues *int) []byte {
	object := rawjson.Object{}
	for _, name := range rawjson.Items(s.getFirstValue("required")) {
		object = object.Set(rawjson.String(name), s.getProperty(rawjson.String(name)).buildSample(remainingValues))
	}
	return object.JSON()
}

func (s schema) buildSample(remainingValues *int) []byte {
	*remainingValues--
	if *remainingValues < 0 {
		return []byte("null")
	}
	declared := slices.Concat(rawjson.Items(s.getFirstValue("examples")), s.getKeywordValues("default"),
		s.listEnumValues())
	if index := slices.IndexFunc(declared, func(value []byte) bool { return string(value) != "null" }); index >= 0 {
		return declared[index]
	}
	switch append(s.listTypes(), "string")[0] {
	case "object":
		return s.buildSampleObject(remainingValues)
	case "array":
		items := make([][]byte, s.getSampleLength("minItems", 1))
		for i := range items {
			items[i] = s.getItemSchema().buildSample(remainingValues)
		}
		return rawjson.Array(items)
	case "integer", "number":
		if minimum := s.getFirstValue("minimum"); minimum != nil {
			return minimum
		}
		return []byte("1")
	case "boolean":
		return []byte("false")
	case "null":
		return []byte("null")
	}
	samplesByFormat := map[string]string{
		"date": "2026-01-01", "date-time": "2026-01-01T00:00:00Z", "email": "test@example.invalid",
		"uri": "https://example.invalid/", "uuid": "00000000-0000-4000-8000-000000000000",
	}
	if sample, ok := samplesByFormat[rawjson.String(s.getFirstValue("format"))]; ok {
		return rawjson.Quote(sample)
	}
	return rawjson.Quote("test" + strings.Repeat("x", s.getSampleLength("minLength", len("test"))-len("test")))
}

func (s schema) getFirstValue(keyword string) []byte {
	return append(s.getKeywordValues(keyword), nil)[0]
}

// getSampleLength returns the value of keyword, limited to the range from defaultLength to maxSampleValues.
func (s schema) getSampleLength(keyword string, defaultLength int) int {
	length, _ := strconv.Atoi(string(s.getFirstValue(keyword)))
	return min(max(length, defaultLength), maxSampleValues)
}
