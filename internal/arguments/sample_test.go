package arguments

import (
	"encoding/json"
	"testing"
)

func TestBuildSampleFillsRequiredArguments(t *testing.T) {
	schema := []byte(`{"required":["id","unit","tags","day","page"],"$defs":{"Unit":{"enum":["kg","g"]}},"properties":{
		"id":{"type":"string","examples":["007"]},"unit":{"$ref":"#/$defs/Unit"},"optional":{"type":"string"},
		"tags":{"type":"array","minItems":2,"items":{"type":"string","minLength":5}},
		"day":{"type":"string","format":"date"},"page":{"anyOf":[{"type":"integer","minimum":3},{"type":"null"}]}}}`)
	const rest = `"unit":"kg","tags":["testx","testx"],"day":"2026-01-01","page":3}`
	if actual := string(BuildSample(schema)); actual != `{"id":"007",`+rest {
		t.Errorf("sample: %s", actual)
	}
	invalidSamples := BuildInvalidSamples(schema)
	if len(invalidSamples) != 2 || string(invalidSamples[0].Arguments) != "{"+rest ||
		string(invalidSamples[1].Arguments) != `{"id":{"invalid":true},`+rest {
		t.Errorf("invalid samples: %s", invalidSamples)
	}
}

func TestBuildSampleTerminatesOnRecursiveSchema(t *testing.T) {
	schema := `{"type":"object","required":["a","b"],"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}}}`
	if sample := BuildSample([]byte(schema)); !json.Valid(sample) {
		t.Errorf("sample: %s", sample)
	}
}
