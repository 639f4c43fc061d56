// Package normalize converts tools and conversations to what a model API accepts, and maps the model's calls back.
package normalize

// Rules are the constraints that an API imposes on requests.
type Rules struct {
	MaxNameLength   int    // of a tool name
	NamePunctuation string // the characters that a tool name may contain besides letters and digits
	LetterFirst     bool   // a tool name starts with a letter or _

	RestrictPropertyNames bool // property names match [a-zA-Z0-9_.-]{1,64}
	NoTypeWithAnyOf       bool // a schema with anyOf must not have type

	ImageTypes []string
}

// OpenAI returns the rules of OpenAI and of compatible services.
func OpenAI() Rules {
	return Rules{
		MaxNameLength: 64, NamePunctuation: "_-",
		ImageTypes: []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
	}
}

// Kimi returns the rules of Moonshot's service.
func Kimi() Rules {
	rules := OpenAI()
	rules.LetterFirst, rules.NoTypeWithAnyOf = true, true
	return rules
}

// Anthropic returns the rules of the Messages API.
func Anthropic() Rules {
	rules := OpenAI()
	rules.RestrictPropertyNames = true
	return rules
}

// Gemini returns the rules of the Gemini API.
func Gemini() Rules {
	return Rules{
		MaxNameLength: 128, NamePunctuation: "_-.:", LetterFirst: true,
		ImageTypes: []string{"image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"},
	}
}
