// Package toolname builds and parses the qualified names of tools and prompts: SERVER__NAME, which models and
// gateway clients see, and SERVER.NAME, which users type.
package toolname

import (
	"iter"
	"strings"
)

const (
	separator       = "__"
	dottedSeparator = "."
)

// Join returns SERVER__NAME.
func Join(server, name string) string { return server + separator + name }

// JoinDotted returns SERVER.NAME.
func JoinDotted(server, name string) string { return server + dottedSeparator + name }

// Split parses SERVER__NAME, where SERVER is one of servers. Both parts may contain the separator, so if several
// servers match, such as "a" and "a__b", Split chooses the longest.
func Split(qualified string, servers []string) (server, name string, ok bool) {
	for _, candidate := range servers {
		rest, found := cutPrefix(qualified, candidate, separator)
		if found && len(candidate) > len(server) {
			server, name, ok = candidate, rest, true
		}
	}
	return server, name, ok
}

// CutServer returns qualified without its prefix SERVER. or SERVER__, and reports whether it had that prefix.
func CutServer(qualified, server string) (name string, found bool) {
	if name, found := cutPrefix(qualified, server, dottedSeparator); found {
		return name, true
	}
	return cutPrefix(qualified, server, separator)
}

// IsQualified reports whether name contains either separator.
func IsQualified(name string) bool {
	return strings.Contains(name, dottedSeparator) || strings.Contains(name, separator)
}

// Splits yields every (server, name) pair that Join or JoinDotted maps to qualified.
func Splits(qualified string) iter.Seq2[string, string] {
	return func(yield func(server, name string) bool) {
		for i := range len(qualified) {
			name, found := CutServer(qualified[i:], "")
			if found && !yield(qualified[:i], name) {
				return
			}
		}
	}
}

func cutPrefix(qualified, server, separator string) (name string, found bool) {
	rest, hasServer := strings.CutPrefix(qualified, server)
	name, hasSeparator := strings.CutPrefix(rest, separator)
	if !hasServer || !hasSeparator {
		return qualified, false
	}
	return name, true
}
