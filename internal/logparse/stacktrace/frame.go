package stacktrace

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// parseFrame parses one unindented frame. isInner is set for runtimes that print the innermost frame last.
func parseFrame(text []byte) (f frame, isInner, ok bool) {
	switch {
	case ascii.HasPrefix(text, "at "):
		f, ok = parseAtFrame(text[len("at "):])
	case ascii.HasPrefix(text, `File "`): // Python: File "a.py", line 1, in f
		var rest []byte
		f.file, rest, ok = bytes.Cut(text[len(`File "`):], []byte(`", line `))
		_, f.function, _ = bytes.Cut(rest, []byte(", in "))
		isInner = true
	case ascii.MatchesLayout(text, "#0"): // PHP: #0 /a.php(1): Cart->add()
		var location []byte
		location, f.function, ok = bytes.Cut(text[ascii.Span(text, 1, ascii.IsDigit):], []byte("): "))
		f.file, _, _ = bytes.Cut(bytes.TrimSpace(location), []byte("("))
		f.function, _, _ = bytes.Cut(f.function, []byte("("))
	default: // Ruby: a.rb:1:in 'f'
		f.file, f.function, ok = bytes.Cut(bytes.TrimPrefix(text, []byte("from ")), []byte(":in "))
		ok = ok && ascii.IsDigit(ascii.At(f.file, len(f.file)-1)) && ascii.OneOf(ascii.At(f.function, 0), "`'")
		f.file, f.function = trimPosition(f.file), bytes.Trim(f.function, "`'")
	}
	return f, isInner, ok
}

// parseAtFrame parses the text after "at " in a frame of the JVM, .NET or Node.js.
func parseAtFrame(text []byte) (f frame, ok bool) {
	function, rest, hasParenthesis := bytes.Cut(text, []byte("("))
	location, suffix, _ := bytes.Cut(rest, []byte(")"))
	switch {
	case !hasParenthesis: // at /app/a.js:1:2
		location = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("async ")), []byte(" {"))
		f.file = trimPosition(location)
		return f, len(f.file) < len(location) && bytes.ContainsAny(f.file, "./\\")
	case ascii.HasSuffix(function, " "): // at async f [as g] (/app/a.js:1:2)
		function, _, _ = bytes.Cut(bytes.TrimPrefix(bytes.TrimSpace(function), []byte("async ")), []byte(" [as "))
		f = frame{trimPosition(location), function}
		return f, len(f.file) < len(location) || ascii.SkipAny(location, 0, "<anonymous>", "native", "index ") > 0
	case ascii.HasPrefix(suffix, " in "): // at Shop.Cart.Add(Item item) in /src/Cart.cs:line 1
		f.file, _, _ = bytes.Cut(suffix[len(" in "):], []byte(":line "))
	case bytes.ContainsAny(location, ".:") && !bytes.Contains(location, []byte(" ")): // at shop.Cart.add(Cart.java:1)
		f.file = trimPosition(location)
	}
	f.function = function[bytes.LastIndexByte(function, '/')+1:] // without the module
	return f, bytes.IndexByte(function, '.') > 0 && bytes.IndexByte(function, ' ') < 0
}

// trimPosition removes the line and column from a location.
func trimPosition(location []byte) []byte {
	end := ascii.SpanBack(location, len(location), func(c byte) bool { return c == ':' || ascii.IsDigit(c) })
	if colon := bytes.IndexByte(location[end:], ':'); colon >= 0 {
		return location[:end+colon]
	}
	return location
}

// appendFrame appends "function (file)" without the parts that change between builds and deployments.
func appendFrame(out []byte, f frame) []byte {
	for i := 0; i < len(f.function); i++ {
		out = append(out, f.function[i])
		if ascii.EndsInAny(f.function[:i+1], "$", "__", ".func") { // a compiler's numbering of closures
			i = ascii.Span(f.function, i+1, ascii.IsDigit) - 1
		}
	}
	if len(f.file) == 0 {
		return out
	}
	if len(f.function) == 0 {
		return appendFileName(out, f.file)
	}
	return append(appendFileName(append(out, " ("...), f.file), ')')
}

// appendFileName appends the base name of path without a bundler's content hash. It includes the directory only if
// the name is common, because the directories above the source tree depend on the deployment.
func appendFileName(out, path []byte) []byte {
	directory, name := splitPath(path)
	stem, _, _ := bytes.Cut(name, []byte("."))
	_, parent := splitPath(directory)
	if isCommonFileName(stem) && len(parent) > 0 && !bytes.ContainsAny(parent, "0123456789") &&
		!ascii.IsAny(parent, "app", "src", "dist", "build", "lib", "current", "srv", "code", "www", "html", "task",
			".") {
		out = append(append(out, parent...), '/')
	}
	for start := 0; start < len(name); {
		end := ascii.Span(name, start+1, func(c byte) bool { return c != '.' && c != '-' })
		isHash := start > 0 && end-start > 6 && bytes.ContainsAny(name[start:end], "0123456789")
		if !isHash {
			out = append(out, name[start:end]...)
		}
		start = end
	}
	return out
}

func splitPath(path []byte) (directory, name []byte) {
	separator := bytes.LastIndexAny(path, `/\`)
	return bytes.TrimRight(path[:separator+1], `/\`), path[separator+1:]
}

func isCommonFileName(stem []byte) bool {
	switch string(stem) {
	case "__init__", "index", "views", "models", "serializers", "forms", "tasks", "utils", "helpers", "handler",
		"handlers", "service", "services", "controller", "route", "routes", "router", "page", "api", "client", "admin",
		"signals", "schemas", "repository", "base", "mod":
		return true
	}
	return false
}
