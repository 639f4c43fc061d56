package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A restriction is a deny or ask rule. It cannot make a call run, so it needs no trust, and it stays in effect
// until a valid, trusted file omits it.

// filterRestrictions returns the deny and ask rules among rules.
func filterRestrictions(rules []policy.Rule) []policy.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule policy.Rule) bool { return rule.Allow != "" })
}

// subtractRules returns the rules that have no equal in others.
func subtractRules(rules, excludedRules []policy.Rule) []policy.Rule {
	excluded := make(map[string]bool, len(excludedRules))
	for _, rule := range excludedRules {
		excluded[string(rawjson.Marshal(rule))] = true
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule policy.Rule) bool {
		return excluded[string(rawjson.Marshal(rule))]
	})
}

// mayContainRestrictions reports whether content, which cannot be parsed, has what looks like a deny or ask key.
func mayContainRestrictions(content []byte) bool {
	decoded, _ := text.Decode(content)
	return regexp.MustCompile(`(?i)\b(deny|ask)["'”’]?\s*[:：]`).Match(decoded)
}

// listRestrictions returns the restrictions in the project's current files.
func (p *Project) listRestrictions() []policy.Rule {
	var restrictions []policy.Rule
	for _, file := range p.Files {
		restrictions = append(restrictions, filterRestrictions(file.Rules)...)
	}
	return restrictions
}

// RemovedRestrictions returns the restrictions that the project had when it was last trusted and no longer has.
// They stay in effect until Trust or Revoke.
func (p *Project) RemovedRestrictions() []policy.Rule {
	return subtractRules(p.trustedRestrictions, p.listRestrictions())
}

// inheritTrust lets a running process keep the entries of a changed project that it loaded while they were trusted.
// previous is the project of that process's current config, or nil.
func (p *Project) inheritTrust(previous *Project) {
	switch {
	case p.Trusted:
		p.reviewedFiles = p.Files
	case previous != nil && previous.Root == p.Root && p.hasTrustRecord && previous.reviewedFiles != nil:
		p.reviewedFiles = previous.reviewedFiles
		p.DotenvTrusted = p.isDotenvUnchanged
	}
}

// listEffectiveFiles returns the project's files, reduced to what may take effect, and the restrictions of the
// enclosing projects, which a config file in a subdirectory must not lift.
func (p *Project) listEffectiveFiles() ([]*File, error) {
	if p.Err != nil && (p.reviewedFiles != nil || p.Trusted) {
		return nil, p.Err
	}
	for _, project := range append([]*Project{p}, p.enclosing...) {
		if project.restrictionsErr != nil {
			return nil, fmt.Errorf("%w\nthe file has deny or ask rules, which cannot be applied until it is fixed",
				project.restrictionsErr)
		}
	}
	var files []*File
	for _, enclosingProject := range p.enclosing {
		for _, file := range enclosingProject.Files {
			files = append(files, enclosingProject.intersectFiles(&File{}, file))
		}
		files = append(files, &File{Rules: enclosingProject.RemovedRestrictions(), isEmpty: true})
	}
	if p.Trusted {
		return append(files, p.Files...), nil
	}
	for _, current := range p.Files {
		reviewed := &File{}
		if i := slices.IndexFunc(p.reviewedFiles, func(f *File) bool { return f.Path == current.Path }); i >= 0 {
			reviewed = p.reviewedFiles[i]
		}
		files = append(files, p.intersectFiles(reviewed, current))
	}
	return files, nil
}

// intersectFiles returns the settings of reviewed, those of its servers, tokens and allow rules that are unchanged
// in current, and all the restrictions of current.
func (p *Project) intersectFiles(reviewed, current *File) *File {
	file := *reviewed
	file.Path, file.isEmpty = current.Path, current.isEmpty
	unreviewedAllows := subtractRules(subtractRules(current.Rules, reviewed.Rules), filterRestrictions(current.Rules))
	file.Rules = subtractRules(current.Rules, unreviewedAllows)
	file.Servers = slices.DeleteFunc(slices.Clone(reviewed.Servers), func(server Server) bool {
		entry := current.Server(server.Name)
		return entry == nil || !entry.isEquivalent(server) || slices.Contains(p.changedPaths, server.locateEnvFile())
	})
	file.Tokens = slices.DeleteFunc(slices.Clone(reviewed.Tokens), func(token Token) bool {
		return !slices.ContainsFunc(current.Tokens, func(t Token) bool { return reflect.DeepEqual(t, token) })
	})
	file.Roles = intersectRoles(reviewed.Roles, current.Roles)
	if !reflect.DeepEqual(reviewed.Auth, current.Auth) {
		file.Auth = nil
	}
	return &file
}

// intersectRoles returns the roles that are in both lists, and the deny and limit rules of all others. A user's roles
// add up, so dropping a changed role entirely would lift its denials. In a role, an ask rule grants access.
func intersectRoles(reviewed, current []Role) (roles []Role) {
	contains := func(list []Role, role Role) bool {
		return slices.ContainsFunc(list, func(other Role) bool { return reflect.DeepEqual(other, role) })
	}
	for _, role := range slices.Concat(reviewed, current) {
		if !contains(reviewed, role) || !contains(current, role) {
			role.Rules = slices.DeleteFunc(filterRestrictions(role.Rules), func(r policy.Rule) bool {
				return r.Ask != ""
			})
		}
		if len(role.Rules) > 0 && !contains(roles, role) {
			roles = append(roles, role)
		}
	}
	return roles
}

// retainRestrictions keeps the restrictions of previous whose file is now missing, empty or unreadable.
func (c *Config) retainRestrictions(previous *Config) {
	if previous == nil {
		return
	}
	for _, path := range slices.Sorted(maps.Keys(previous.restrictionsByFile)) {
		restrictions := previous.restrictionsByFile[path]
		if _, wasLoaded := c.restrictionsByFile[path]; wasLoaded || len(restrictions) == 0 {
			continue
		}
		c.restrictionsByFile[path] = restrictions
		c.Rules = append(c.Rules, subtractRules(restrictions, c.Rules)...)
		c.Notices = append(c.Notices, path+` is empty, invalid or missing, so its deny and ask rules stay in effect; `+
			`to remove them, save it with "rules": []`)
	}
}
