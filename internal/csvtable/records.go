package csvtable

// ReadRecords returns the cells of every non-empty row of content, without interpreting a header or totals.
// A delimiter of 0 is inferred.
func ReadRecords(content string, delimiter rune) ([][]string, error) {
	layout, err := detectLayout(content, delimiter)
	if err != nil {
		return nil, err
	}
	var records [][]string
	for row, err := range layout.readRows() {
		if err != nil {
			return nil, err
		}
		records = append(records, row.cells)
	}
	return records, nil
}
