package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/config/trust"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// A Project is a directory with config files. They take effect only while their content matches its trust record.
type Project struct {
	Root  string
	Files []*File // with variables unexpanded
	Err   error   // why a file could not be read

	Trusted       bool // the config files are in effect
	DotenvTrusted bool // .env is in effect; it is trusted separately, so that editing it stops no server
	Declined      bool // the user rejected the trust prompt for this content

	// contents caches each file by path, so that the parsed and the digested bytes are identical.
	contents     map[string][]byte
	changedPaths []string // the files that differ from the trust record

	hasTrustRecord      bool          // the project was trusted, with this content or another
	isDotenvUnchanged   bool          // .env matches the trust record
	trustedRestrictions []policy.Rule // the deny and ask rules in the trust record
	reviewedFiles       []*File       // Files, as this process last saw them trusted
	restrictionsErr     error         // why a file that appears to have deny or ask rules could not be parsed

	enclosing []*Project // the projects above Root, of which only the deny and ask rules apply

	workingDir       string
	instructionsOnce sync.Once
	instructionFiles []InstructionFile
}

func listProjectFiles(root string) []string {
	return []string{
		filepath.Join(root, FileName), filepath.Join(root, ".mcp.json"),
		filepath.Join(root, ".vscode", "mcp.json"), filepath.Join(root, ".cursor", "mcp.json"),
	}
}

// FindProject returns the nearest project at or above dir, or else an empty project whose root is dir.
func FindProject(dir string) *Project {
	roots := listRoots(dir)
	if len(roots) == 0 {
		return openProject(dir)
	}
	project := openProject(roots[0])
	project.workingDir = dir
	for _, root := range roots[1:] {
		project.enclosing = append(project.enclosing, openProject(root))
	}
	return project
}

// listRoots returns the root of each project at or above dir, nearest first.
func listRoots(dir string) []string {
	isProjectConfig := func(path string) bool { return isFile(path) && !isSameFile(path, UserFile()) }
	store, _ := trust.Read()
	return slices.DeleteFunc(listSearchDirs(dir), func(candidate string) bool {
		// Deleting a trusted project's config must not lift its deny and ask rules.
		hasRestrictions := len(store.Projects) > 0 && len(store.Projects[resolveSymlinks(candidate)].Restrictions) > 0
		return !hasRestrictions && !slices.ContainsFunc(listProjectFiles(candidate), isProjectConfig)
	})
}

// listSearchDirs returns dir and its ancestors, nearest first. It stops at a repository root, and below the home
// directory, where files with the same names are other clients' user-level configs.
func listSearchDirs(dir string) []string {
	home, _ := os.UserHomeDir()
	dirs := []string{dir}
	for {
		parent := filepath.Dir(dir)
		if isRepositoryRoot(dir) || parent == dir || dir == home || parent == home {
			return dirs
		}
		dirs = append(dirs, parent)
		dir = parent
	}
}

func isRepositoryRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func openProject(root string) *Project {
	p := &Project{Root: root, workingDir: root, contents: map[string][]byte{}}
	for _, path := range listProjectFiles(p.Root) {
		if isSameFile(path, UserFile()) || !p.cacheFile(path) {
			continue
		}
		file, err := Parse(path, p.contents[path], p.Root)
		if err != nil {
			p.Err = cmp.Or(p.Err, err)
			if mayContainRestrictions(p.contents[path]) {
				p.restrictionsErr = err
			}
			continue
		}
		p.Files = append(p.Files, file)
	}
	p.loadTrustState()
	return p
}

// cacheFile reads path into p.contents and reports success. It skips non-regular files, because reading a device
// could block.
func (p *Project) cacheFile(path string) bool {
	if _, cached := p.contents[path]; cached {
		return true
	}
	if !isFile(path) {
		return false
	}
	content, err := readFileLimited(path)
	if err != nil {
		p.Err = cmp.Or(p.Err, err)
		return false
	}
	p.contents[path] = content
	return true
}

func (p *Project) getDotenvPath() string { return filepath.Join(p.Root, dotenvName) }

func (p *Project) listCandidatePaths() []string {
	paths := append(listProjectFiles(p.Root), p.getDotenvPath())
	for _, enclosingProject := range p.enclosing {
		paths = append(paths, listProjectFiles(enclosingProject.Root)...)
	}
	return paths
}

// HasConfig reports whether the project has a config file, valid or not.
func (p *Project) HasConfig() bool { return len(p.Files) > 0 || p.Err != nil }

// DescribeDotenv returns the names that the project's .env sets. It adds the value of a URL and of a variable that a
// command line references, unless the name denotes a credential.
func (p *Project) DescribeDotenv() (descriptions []string, err error) {
	if !p.cacheFile(p.getDotenvPath()) {
		return nil, nil
	}
	referenced := map[string]bool{}
	for _, file := range p.Files {
		for _, s := range file.Servers {
			expandVariables(s.Command+strings.Join(s.Args, " ")+s.Dir+s.EnvFile, func(name string) (string, bool) {
				referenced[name] = true
				return "", true
			})
		}
	}
	values, err := parseDotenv(p.getDotenvPath(), p.contents[p.getDotenvPath()], lookupNothing)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name]; {
		case IsSecretName(name):
		case strings.Contains(value, "://"):
			name += "=" + summarizeURL(value)
		case referenced[name] || name == plainhttp.AllowVariable:
			name += "=" + redact.Text(value)
		}
		descriptions = append(descriptions, name)
	}
	return descriptions, err
}

// HasUntrustedFiles reports whether Trust would put another file into effect.
func (p *Project) HasUntrustedFiles() bool {
	return p.HasConfig() && !p.Trusted || len(p.RemovedRestrictions()) > 0 ||
		isFile(p.getDotenvPath()) && !p.DotenvTrusted ||
		slices.ContainsFunc(p.InstructionFiles(), func(file InstructionFile) bool { return !file.Trusted })
}

// formatTrustNotice explains which of the project's files are not in effect. If the command does not use the
// project's servers, it returns "" unless the project has rules.
func (p *Project) formatTrustNotice(usesServers bool) string {
	hasRestrictions := len(p.listRestrictions())+len(p.trustedRestrictions) > 0
	if !usesServers && !hasRestrictions && (p.Trusted || p.reviewedFiles == nil) {
		return ""
	}
	exception := ""
	if hasRestrictions {
		exception = ", except for its deny and ask rules"
	}
	switch changed := joinList(p.changedPaths); {
	case p.Trusted && changed != "":
		return changed + " has changed since you trusted it, and is not used: run `patchbay trust`"
	case p.Trusted || !p.HasConfig() && !hasRestrictions:
		return ""
	case p.Err != nil:
		return fmt.Sprintf("%v\nthis project's config is not used%s: fix it, then run `patchbay trust`", p.Err,
			exception)
	case len(p.RemovedRestrictions()) > 0:
		return changed + " has changed since you trusted it, and its previous deny and ask rules stay in effect: " +
			"run `patchbay trust`"
	case p.reviewedFiles != nil:
		return changed + " has changed since you trusted it, so its new and changed entries are not used" + exception +
			": run `patchbay trust`"
	case changed != "":
		return changed + " has changed since you trusted it, so this project's config is not used" + exception +
			": run `patchbay trust`"
	}
	paths := make([]string, len(p.Files))
	for i, file := range p.Files {
		paths[i] = file.Path
	}
	return joinList(paths) + " is not trusted, and is not used" + exception + ": run `patchbay trust` to review it"
}
