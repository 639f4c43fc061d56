package config

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// formatVersion is the latest supported version of patchbay.json.
const formatVersion = 1

// readPatchbayKeys reads the top-level keys that Patchbay adds to the common format.
func (r *fileReader) readPatchbayKeys(file *File, root *node) {
	file.Rules = r.readRules(root.get("rules"))
	if r.client.HasOtherSettings || filepath.Base(r.path) == ".claude.json" {
		return
	}
	isPatchbayFile := r.client.Name == clients.Patchbay
	if version := root.get("version"); version != nil && (isPatchbayFile || version.hasKind(kindNumber)) {
		if number, err := strconv.ParseFloat(version.text, 64); err != nil || number > formatVersion {
			// This error replaces any other, because a newer format could be its cause.
			r.err = r.newErrorAt(version,
				"the file is in format version %s, and this Patchbay reads up to version %d; upgrade Patchbay",
				version.text, formatVersion)
		}
	}
	knownKeys := append([]string{"version", "model", "rules", "pin", "tokens", "auth", "roles", "toolCalls", "scripts",
		"inputs", "$schema", "comment",
		"description"}, clients.ListServersKeys()...)
	for _, member := range r.readMembers(root) {
		similarKey := findSimilarKey(member.key, knownKeys)
		if similarKey != member.key && !isEntry(member) && (similarKey == "rules" || similarKey == clients.CommonKey) ||
			isPatchbayFile && similarKey != member.key {
			r.failAt(member, "unknown key %q%s", member.key, formatSuggestion(similarKey, knownKeys[:5]))
		}
	}
	if model := root.get("model"); isPatchbayFile || model.hasKind(kindString) {
		file.Model = strings.TrimSpace(r.readString(model))
	}
	if toolCalls := root.get("toolCalls"); isPatchbayFile || toolCalls.hasKind(kindString) {
		file.ToolCalls = strings.TrimSpace(r.readString(toolCalls))
	}
	if scripts := root.get("scripts"); isPatchbayFile || !isEntry(scripts) {
		file.Scripts = r.readScripts(scripts)
	}
	if !isEntry(root.get("pin")) {
		file.Pinned = r.readStrings(root.get("pin"))
	}
	if !isEntry(root.get("tokens")) {
		file.Tokens = r.readTokens(root.get("tokens"))
	}
	// Another client's file may use these keys for something else.
	if auth := root.get("auth"); isPatchbayFile || auth.get("issuer", "audience") != nil {
		file.Auth = r.readAuth(auth)
	}
	if roles := root.get("roles"); isPatchbayFile || roles.hasKind(kindArray) {
		file.Roles = r.readRoles(roles)
	}
}

// readRules rejects unknown keys in every dialect, because an ignored key could widen a rule.
func (r *reader) readRules(n *node) []policy.Rule {
	if !r.expectKind(n, kindArray) {
		return nil
	}
	var rules []policy.Rule
	for _, item := range n.children {
		r.rejectUnknownKeys(item, "allow", "ask", "deny", "when", "limit", "perMinute")
		rule := policy.Rule{Allow: r.readPattern(item.get("allow")), Ask: r.readPattern(item.get("ask")),
			Deny: r.readPattern(item.get("deny")), Limit: r.readPattern(item.get("limit"))}
		rule.PerMinute, _ = strconv.Atoi(r.readString(item.get("perMinute"))) // Validate rejects 0
		if conditions := item.get("when"); r.expectKind(conditions, kindObject) {
			r.readMembers(conditions)
			rule.When = map[string]json.RawMessage{}
			// every key is an argument name, even one that looks like a comment
			for _, condition := range conditions.children {
				rule.When[condition.key] = condition.encodeJSON()
			}
		}
		if err := rule.Validate(); err != nil {
			r.failAt(item, "%v", err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func (r *reader) readPattern(n *node) string {
	if !r.expectKind(n, kindString) {
		return ""
	}
	return strings.TrimSpace(n.text)
}

// readTokens reads the gateway's named tokens.
func (r *fileReader) readTokens(n *node) []Token {
	var tokens []Token
	for _, entry := range r.readEntries(n) {
		token := Token{Name: entry.key, Token: entry.text}
		if entry.kind != kindString {
			r.rejectUnknownKeys(entry, "name", "token", "rules", "default", "env")
			if env := r.readStringMap(entry.get("env")); len(env) > 0 {
				token.Env = env
			}
			token.Token, token.Rules = r.readString(entry.get("token")), r.readRules(entry.get("rules"))
			token.Confined = r.readConfinement(entry.get("default"), token.Rules)
		}
		if strings.HasPrefix(token.Name, userPrefix) {
			r.failAt(entry, "a token's name cannot start with %q, which is reserved for signed-in users", userPrefix)
		}
		if token.Token == "" {
			r.failAt(entry, `the token %q needs a "token", such as "${CI_TOKEN}"`, entry.key)
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// readConfinement reports whether a token with rules may use only what they name. setting is its "default".
func (r *reader) readConfinement(setting *node, rules []policy.Rule) bool {
	switch value := r.readString(setting); value {
	case "":
		return slices.ContainsFunc(rules, func(rule policy.Rule) bool { return rule.Allow != "" })
	case "allow", "deny":
		return value == "deny"
	}
	r.failAt(setting, `"default" must be "allow" or "deny"`)
	return true
}

// rejectUnknownKeys reports an error for each key of the object n that is not in known.
func (r *reader) rejectUnknownKeys(n *node, knownKeys ...string) {
	for _, member := range r.readMembers(n) {
		if !slices.Contains(knownKeys, member.key) && member.key != "comment" {
			r.failAt(member, "unknown key %q%s", member.key,
				formatSuggestion(findSimilarKey(member.key, knownKeys), knownKeys))
		}
	}
}

func (n *node) encodeJSON() []byte {
	switch n.kind {
	case kindString:
		return rawjson.Quote(n.text)
	case kindArray:
		items := make([][]byte, len(n.children))
		for i, child := range n.children {
			items[i] = child.encodeJSON()
		}
		return rawjson.Array(items)
	case kindObject:
		var object rawjson.Object
		for _, child := range n.children {
			object = object.Set(child.key, child.encodeJSON())
		}
		return object.JSON()
	}
	return []byte(n.text)
}

func formatSuggestion(similarKey string, knownKeys []string) string {
	if similarKey != "" {
		return fmt.Sprintf("; did you mean %q?", similarKey)
	}
	return "; the valid keys are " + joinList(knownKeys)
}

// findSimilarKey returns the element of known that equals key or differs from it by one edit, or "".
func findSimilarKey(key string, knownKeys []string) string {
	if slices.Contains(knownKeys, key) {
		return key
	}
	normalized := clients.NormalizeName(key)
	for _, candidate := range knownKeys {
		lengthDifference := len(candidate) - len(normalized)
		if lengthDifference < -1 || lengthDifference > 1+strings.Count(candidate, "_") {
			continue
		}
		a, b := normalized, clients.NormalizeName(candidate)
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if len(a) <= 1 && len(b) <= 1 || len(a) == 2 && b == string([]byte{a[1], a[0]}) {
			return candidate
		}
	}
	return ""
}
