package config

import (
	"slices"
	"strings"
)

// readToolAllowlist reads Copilot's "tools" and goose's "available_tools" into s.Include.
func (r *fileReader) readToolAllowlist(s *Server, entry *node) {
	if tools := entry.get("available_tools"); tools.hasKind(kindArray) && len(tools.children) > 0 {
		s.Include = r.readStrings(tools) // in goose, an empty list allows every tool
	}
	// In Codex, "tools" is a table of approval settings.
	if tools := entry.get("tools"); s.Include == nil && tools != nil && !tools.hasKind(kindObject) {
		names := r.readStrings(tools)
		if tools.hasKind(kindString) {
			names = strings.FieldsFunc(tools.text, func(c rune) bool { return c == ',' || c == ' ' })
		}
		if !slices.Contains(names, "*") {
			s.Include = append([]string{}, names...)
		}
	}
}

// readOpencodeToolSwitches excludes the tools that opencode's top-level "tools" and "permission" objects disable.
// Their keys are SERVER_TOOL patterns.
func (r *fileReader) readOpencodeToolSwitches(file *File, root *node) {
	if file.client.Name != "opencode" {
		return
	}
	for _, switches := range []*node{root.get("tools"), root.get("permission")} {
		if !switches.hasKind(kindObject) {
			continue
		}
		for _, member := range switches.children {
			if member.text != "false" && member.text != "deny" {
				continue
			}
			for i := range file.Servers {
				if pattern, ok := cutServerPattern(member.key, file.Servers[i].Name); ok {
					file.Servers[i].Exclude = append(file.Servers[i].Exclude, pattern)
				}
			}
		}
	}
}

// cutServerPattern returns the TOOL part of pattern, if pattern matches tools of server.
func cutServerPattern(pattern, server string) (toolPattern string, ok bool) {
	if prefix, isOpen := strings.CutSuffix(pattern, "*"); isOpen && strings.HasPrefix(server, prefix) {
		return "*", true
	}
	return strings.CutPrefix(pattern, server+"_")
}

// selectPatchbayRules returns n if it is an array of Patchbay rules, and otherwise nil.
// In a YAML or TOML file, "rules" may be the client's own setting.
func selectPatchbayRules(n *node) *node {
	isRule := func(item *node) bool { return item.get("allow", "ask", "deny") != nil }
	if n.hasKind(kindArray) && slices.ContainsFunc(n.children, isRule) {
		return n
	}
	return nil
}
