package github

import (
	"cmp"
	"fmt"
	"strings"
)

// nameCharacters are the characters allowed in user, organization and repository names.
const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// repoArgs identifies a repository.
type repoArgs struct {
	Owner string `json:"owner" jsonschema:"the user or organization"`
	Repo  string `json:"repo" jsonschema:"the repository name"`
}

// resolveRepo returns OWNER/NAME, with defaults from --repo, or an error if that repository is not allowed.
// Every repository path must be built from its result.
func (c *client) resolveRepo(args repoArgs) (string, error) {
	defaultOwner, defaultRepo, _ := strings.Cut(c.allowedRepo, "/")
	fullName := cmp.Or(args.Owner, defaultOwner) + "/" + cmp.Or(args.Repo, defaultRepo)
	if strings.Contains(args.Repo, "/") && (args.Owner == "" || strings.HasPrefix(args.Repo, args.Owner+"/")) {
		fullName = args.Repo
	}
	if !isValidRepo(fullName) {
		return "", fmt.Errorf("%q is not a repository name: pass owner and repo, such as acme and shop", fullName)
	}
	if !c.isRepoAllowed(fullName) {
		return "", newRepoNotAllowedError(fullName, c.allowedRepo)
	}
	return fullName, nil
}

func (c *client) isRepoAllowed(repo string) bool {
	return c.allowedRepo == "" || strings.EqualFold(repo, c.allowedRepo)
}

func newRepoNotAllowedError(repo, allowedRepo string) error {
	return fmt.Errorf("repository %s is not allowed: this server is restricted to %s by --repo", repo, allowedRepo)
}

func isValidRepo(fullName string) bool {
	isValidName := func(name string) bool {
		return strings.Trim(name, ".") != "" && strings.Trim(name, nameCharacters) == ""
	}
	owner, name, _ := strings.Cut(fullName, "/")
	return isValidName(owner) && isValidName(name)
}
