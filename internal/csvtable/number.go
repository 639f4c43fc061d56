package csvtable

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

type numberKind int

const (
	notNumber numberKind = iota
	integerNumber
	realNumber
	// inexactNumber would be changed by a conversion: it has a leading zero or plus sign, or too many digits.
	inexactNumber
)

type number struct {
	kind       numberKind
	integer    int64
	floatValue float64
	unit       string // a currency sign, a percent sign or a word after the digits
}

// parseNumber parses cell with decimalSeparator, which is '.' or ','. The other one may group thousands.
func parseNumber(cell string, decimalSeparator byte) number {
	const maxLength = 100
	if len(cell) > maxLength {
		return number{}
	}
	if strings.ContainsFunc(cell, func(r rune) bool { return r > unicode.MaxASCII }) {
		cell = strings.Map(normalizeRune, width.Fold.String(cell))
	}
	cell, isNegative := cutNegativeSign(cell)
	cell, unit := cutUnit(cell)
	if !isNegative {
		cell, isNegative = cutNegativeSign(cell) // as in $-5
	}
	mantissa, exponent, hasExponent := strings.Cut(strings.Replace(cell, "E", "e", 1), "e")
	integerPart, fraction, hasFraction := strings.Cut(mantissa, string(decimalSeparator))
	integerPart, hasPlus := strings.CutPrefix(integerPart, "+")
	integerPart, ok := removeGrouping(integerPart, decimalSeparator)
	if !ok || !isDigits(integerPart+fraction) || hasFraction && fraction == "" {
		return number{}
	}
	if hasExponent && (len(exponent) > 4 || !isDigits(strings.TrimLeft(exponent, "+-"))) {
		return number{}
	}
	const minPhoneDigits = 7
	if len(integerPart) > 1 && integerPart[0] == '0' || hasPlus && !hasFraction && len(integerPart) >= minPhoneDigits {
		return number{kind: inexactNumber}
	}
	if isNegative {
		integerPart = "-" + integerPart
	}
	if !hasExponent && strings.Trim(fraction, "0") == "" {
		integer, err := strconv.ParseInt(integerPart, 10, 64)
		if err == nil && !hasFraction {
			return number{integerNumber, integer, float64(integer), unit}
		}
	}
	literal := integerPart + "." + fraction + "0"
	if hasExponent {
		literal += "e" + exponent
	}
	value, err := strconv.ParseFloat(literal, 64)
	const exactDigits = 15 // every decimal of this length survives float64
	isLong := len(integerPart)+len(fraction) > exactDigits
	if err != nil || isLong && !hasFraction && !hasExponent || (isLong || hasExponent) && !isExact(literal, value) {
		return number{kind: inexactNumber}
	}
	return number{kind: realNumber, floatValue: value, unit: unit}
}

func normalizeRune(r rune) rune {
	switch {
	case r == '−':
		return '-'
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

// cutNegativeSign removes the sign of -5, 5- or (5).
func cutNegativeSign(cell string) (rest string, isNegative bool) {
	if len(cell) > 2 && cell[0] == '(' && cell[len(cell)-1] == ')' {
		return cell[1 : len(cell)-1], true
	}
	if rest, ok := strings.CutPrefix(cell, "-"); ok {
		return rest, true
	}
	return strings.CutSuffix(cell, "-")
}

// cutUnit removes the unit of $5, 5%, 5元 or 5 kg. Letters need the space, since 12A is more likely an identifier.
func cutUnit(cell string) (rest, unit string) {
	isSymbol := func(r rune) bool { return r == '%' || r == '元' || unicode.Is(unicode.Sc, r) }
	if rest := strings.TrimLeftFunc(cell, isSymbol); rest != cell {
		return strings.TrimSpace(rest), cell[:len(cell)-len(rest)]
	}
	rest = strings.TrimRightFunc(cell, isSymbol)
	if word := strings.TrimRightFunc(cell, unicode.IsLetter); rest == cell && strings.HasSuffix(word, " ") {
		rest = word
	}
	return strings.TrimSpace(rest), cell[len(rest):]
}

// removeGrouping removes the thousands separators from whole, and reports whether they were well placed.
func removeGrouping(integerPart string, decimalSeparator byte) (string, bool) {
	separators := ", '"
	if decimalSeparator == ',' {
		separators = ". '"
	}
	i := strings.IndexAny(integerPart, separators)
	if i < 0 {
		return integerPart, true
	}
	groups := strings.Split(integerPart, integerPart[i:i+1])
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return "", false
		}
	}
	return strings.Join(groups, ""), i >= 1 && i <= 3 && integerPart[0] != '0'
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// isExact reports whether value prints as the same number as literal.
func isExact(literal string, value float64) bool {
	original, ok := new(big.Rat).SetString(literal)
	printed, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'g', -1, 64))
	return ok && original.Cmp(printed) == 0
}
