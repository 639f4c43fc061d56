package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// Validate returns an error for each field of form whose value in content violates the field's constraints.
func (form Form) Validate(content json.RawMessage) error {
	var errs []error
	for _, field := range form.Fields {
		if err := field.validateValue(rawjson.Get(content, field.Name)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", field.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (f Field) validateValue(value []byte) error {
	switch {
	case value == nil && f.Required:
		return errors.New("a value is required")
	case value == nil || string(value) == "null":
		return nil
	case f.Type == "array":
		return f.checkBounds(big.NewRat(int64(len(rawjson.Items(value))), 1), "minItems", "maxItems", " of the choices")
	case f.Type == "number" || f.Type == "integer":
		_, err := f.parseNumber(string(value))
		return err
	case !rawjson.IsString(value):
		return nil
	}
	text := rawjson.String(value)
	if err := checkFormat(f.Format, text); err != nil {
		return err
	}
	return f.checkBounds(big.NewRat(int64(utf8.RuneCountInString(text)), 1), "minLength", "maxLength", " characters")
}
