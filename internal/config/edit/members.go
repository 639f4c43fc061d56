package edit

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// SetMembers sets each of members in the object at the key path keys, which it creates if necessary.
// The keys of members must be distinct. It runs in time linear in the size of t and members.
func (t JSON) SetMembers(members []rawjson.Member, keys ...string) JSON {
	if len(members) == 0 {
		return t
	}
	// After Set, the object exists and is not empty.
	t = t.Set(members[0].Value, append(slices.Clone(keys), members[0].Key)...)
	pending := make(map[string][]byte, len(members))
	for _, member := range members[1:] {
		pending[member.Key] = member.Value
	}

	container, _ := t.find(keys)
	style := t.detectStyle()
	var replaced bytes.Buffer
	copiedEnd := 0
	for _, element := range listElements(container) {
		if value, ok := pending[element.key]; ok {
			replaced.Write(t[copiedEnd:element.value.StartOffset])
			replaced.WriteString(style.formatValue(value, t.getIndentAt(element.start)))
			copiedEnd = element.value.EndOffset
			delete(pending, element.key)
		}
	}
	replaced.Write(t[copiedEnd:])
	t = replaced.Bytes()

	added := slices.DeleteFunc(slices.Clone(members), func(m rawjson.Member) bool { return pending[m.Key] == nil })
	if len(added) == 0 {
		return t
	}
	container, _ = t.find(keys)
	return t.insert(container, added...)
}
