package rawjson

// MapStrings returns the valid JSON data with every string and key replaced by the result of transform.
// Unchanged strings keep their bytes. A nil transform removes unnecessary escapes, so "\u4e16" becomes "世".
func MapStrings(data []byte, transform func(string) string) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(data); i++ {
		if data[i] != '"' {
			continue
		}
		end := i + Length(data[i:])
		if end < i {
			break
		}
		oldValue := String(data[i:end])
		text := oldValue
		if transform != nil {
			text = transform(oldValue)
		}
		if transform == nil || text != oldValue {
			out, copied = AppendQuote(append(out, data[copied:i]...), text), end
		}
		i = end - 1
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}
