package screen

// A Palette applies styles if it is true. It uses only the terminal's base colors, which suit its background.
type Palette bool

// A Style is the parameter of an SGR sequence.
type Style string

// The styles of a conversation.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// ApplyStyle returns line with style applied.
func (p Palette) ApplyStyle(style Style, line string) string {
	if !p || style == Plain || line == "" {
		return line
	}
	return "\x1b[" + string(style) + "m" + line + "\x1b[m"
}
