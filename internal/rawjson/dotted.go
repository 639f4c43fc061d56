package rawjson

import "strings"

// GetDotted returns the member of object whose key is name. If there is none, it treats name as a dotted path.
func GetDotted(object []byte, name string) []byte {
	if value := Get(object, name); value != nil {
		return value
	}
	return Get(object, strings.Split(name, ".")...)
}
