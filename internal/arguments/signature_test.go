package arguments

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkSignature(b *testing.B) {
	for _, propertyCount := range []int{1000, 4000} {
		var properties, definitions []string
		for i := range propertyCount {
			properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/d%[1]d"}`, i))
			definitions = append(definitions, fmt.Sprintf(`"d%d":{"type":"string"}`, i))
		}
		schema := fmt.Appendf(nil, `{"properties":{%s},"$defs":{%s}}`,
			strings.Join(properties, ","), strings.Join(definitions, ","))
		b.Run(fmt.Sprint(propertyCount), func(b *testing.B) {
			for b.Loop() {
				if count := strings.Count(Signature(schema), "?: string"); count != propertyCount {
					b.Fatalf("%d properties in the signature", count)
				}
			}
		})
	}
}
