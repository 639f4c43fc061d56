package doctor

import "testing"

func TestCheckSchemaReportsOnlyDanglingReferences(t *testing.T) {
	for schema, expectedCount := range map[string]int{
		`{"properties":{"a":{"$ref":"#/$defs/A"}}}`:                                          1,
		`{"properties":{"a":{"anyOf":[{"$ref":"#/definitions/A"}]}},"$defs":{"A":{}}}`:       1,
		`{"properties":{"a":{"items":{"$ref":"#/$defs/A"},"$defs":{"A":{}}}}}`:               1,
		`{"properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{}}}`:                         0,
		`{"properties":{"a":{"$ref":"#/$defs/A~1B%20C"}},"$defs":{"A/B C":true}}`:            0,
		`{"properties":{"a":{"$id":"urn:a","items":{"$ref":"#/$defs/A"},"$defs":{"A":{}}}}}`: 0,
		`{"properties":{"a":{"$ref":"#"},"b":{"$ref":"#/properties/a"},"$ref":{}}}`:          0,
	} {
		findings := checkSchema("inputSchema", []byte(schema), []byte(schema), false)
		if len(findings) != expectedCount {
			t.Errorf("%s: got %v, expected %d findings", schema, findings, expectedCount)
		}
	}
}
