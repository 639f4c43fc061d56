package arguments

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxSentenceBytes = 160
	// maxUnfilteredOptional is the number of optional arguments up to which a summary shows them all.
	maxUnfilteredOptional = 3
)

// Summarize describes a tool in one line for a small model: a signature and the first sentence of description.
// Such a model fills in every argument that it is shown, so the signature has an optional flag, or one of many
// optional arguments, only if it carries content or task or that sentence mentions it.
func Summarize(name, description string, inputSchema []byte, task string) string {
	root := expandSchema(inputSchema, inputSchema)
	requiredNames := root.getCommonRequiredNames()
	var parameters, optionalNames []string
	for _, parameter := range root.listPropertyNames() {
		if slices.Contains(requiredNames, parameter) {
			parameters = append(parameters, parameter+": "+root.getProperty(parameter).describeShape())
		} else {
			optionalNames = append(optionalNames, parameter)
		}
	}
	sentence := getFirstSentence(description)
	hasMany, mentions := len(optionalNames) > maxUnfilteredOptional, foldWords(sentence+text.Truncate(task, 4000))
	optionalNames = slices.DeleteFunc(optionalNames, func(name string) bool {
		property := root.getProperty(name)
		return (hasMany || slices.Contains(property.listTypes(), "boolean")) && !property.isRelevant(name, mentions)
	})
	for _, parameter := range optionalNames {
		parameters = append(parameters, parameter+"?: "+root.getProperty(parameter).describeShape())
	}
	signature := name + "(" + strings.Join(parameters, ", ") + ")"
	return text.FormatLine(strings.TrimSpace(signature+" "+sentence), 1000)
}

// isRelevant reports whether the optional argument name carries content, or mentions has its name or one of its values.
func (s schema) isRelevant(name, mentions string) bool {
	if slices.Contains([]string{"body", "content", "description", "message", "query", "text"}, name) {
		return true
	}
	terms := []string{strings.TrimSuffix(name, "s")}
	for _, value := range s.listEnumValues() {
		terms = append(terms, rawjson.String(value))
	}
	return slices.ContainsFunc(terms, func(term string) bool {
		const minTermLength = 4 // a shorter term occurs inside unrelated words
		term = foldWords(term)
		return len(term) >= minTermLength && strings.Contains(mentions, term)
	})
}

// foldWords removes case and separators, so that "dry run" equals dryRun and dry_run.
func foldWords(words string) string {
	return strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(words))
}

// describeShape names the properties of an object, or of an array's items, which "object" alone would hide.
func (s schema) describeShape() string {
	if names := s.getCommonRequiredNames(); len(names) > 0 {
		return "{" + strings.Join(names, ", ") + "}"
	}
	if names := s.getItemSchema().getCommonRequiredNames(); len(names) > 0 {
		return "{" + strings.Join(names, ", ") + "}[]"
	}
	return s.formatType(true)
}

func getFirstSentence(description string) string {
	sentence, _ := text.CutFirstSentence(description)
	return text.Truncate(strings.TrimSuffix(strings.Join(strings.Fields(sentence), " "), "."), maxSentenceBytes)
}

// Canonicalize returns the same text for arguments that differ only in whitespace and key order.
func Canonicalize(arguments string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return arguments
	}
	return string(rawjson.Marshal(value))
}
