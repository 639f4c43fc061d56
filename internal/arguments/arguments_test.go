package arguments

import (
	"encoding/json"
	"strings"
	"testing"
)

const sampleSchema = `{"type":"object","required":["id"],"properties":{
	"n":{"type":"number"},"id":{"type":"string"},"count":{"type":"integer"},"on":{"type":"boolean"},
	"tags":{"type":"array","items":{"type":"string"}},"sizes":{"type":"array","items":{"type":"integer"}},
	"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]},"either":{"type":["string","number"]},
	"mode":{"enum":["1","two"]},"owner":{"$ref":"#/$defs/person"},"any":{}},
	"$defs":{"person":{"type":"object","properties":{"zip":{"type":"string"},"boss":{"$ref":"#/$defs/person"}}}}}`

func TestBuildConvertsPairsToSchemaTypes(t *testing.T) {
	for pairs, expected := range map[string]string{
		"id=001 n=2":                   `{"id":"001","n":2}`,
		"count=9007199254740993":       `{"count":9007199254740993}`,
		"n=+.50 count=007 on=True":     `{"n":0.50,"count":7,"on":true}`,
		"id=a=b unknown=世界":            `{"id":"a=b","unknown":"世界"}`,
		`id={"a":1}`:                   `{"id":"{\"a\":1}"}`,
		"tags=1 sizes=1 sizes=2":       `{"tags":["1"],"sizes":[1,2]}`,
		`tags=["a","b"]`:               `{"tags":["a","b"]}`,
		"maybe=null either=001 mode=1": `{"maybe":null,"either":"001","mode":"1"}`,
		"either=5 any=5":               `{"either":5,"any":5}`,
		"owner.boss.zip=01234":         `{"owner":{"boss":{"zip":"01234"}}}`,
		"count=1.5":                    `error: count: "1.5" is not of the type integer`,
		"n=1,000":                      `error: is not of the type number`,
		"tags=[a,b]":                   `error: is not a JSON list`,
		"id=1 id=2":                    `error: is given 2 times`,
		"cuont=1":                      `error: did you mean count?`,
		"bare":                         `error: is not NAME=VALUE`,
	} {
		got, err := Build([]byte(sampleSchema), []byte("{}"), strings.Fields(pairs))
		expectedError, expectsError := strings.CutPrefix(expected, "error: ")
		hasExpectedError := err != nil && strings.Contains(err.Error(), expectedError)
		if expectsError && !hasExpectedError || !expectsError && string(got) != expected {
			t.Errorf("%s: got %s, %v; expected %s", pairs, got, err, expected)
		}
	}
}

func TestSignatureListsRequiredArgumentsFirst(t *testing.T) {
	expected := `id: string, n?: number, count?: integer, on?: boolean, tags?: string[], sizes?: integer[], ` +
		`maybe?: integer, either?: string|number, mode?: "1"|"two", owner?: object, any?: any`
	if got := Signature([]byte(sampleSchema)); got != expected {
		t.Errorf("got %s", got)
	}
}

func FuzzBuild(f *testing.F) {
	f.Add(sampleSchema, "owner.zip=1")
	f.Add(`{"$ref":"#","properties":{"a":{"items":{"$ref":"#/properties/a"},"type":"array"}}}`, "a=[1]")
	f.Fuzz(func(t *testing.T, schema, pair string) {
		Signature([]byte(schema))
		if got, err := Build([]byte(schema), []byte("{}"), []string{pair}); err == nil && !json.Valid(got) {
			t.Fatalf("invalid JSON: %q", got)
		}
	})
}
