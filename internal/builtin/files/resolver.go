package files

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// A Resolver maps the path arguments of a files server to locations. It holds no resources.
type Resolver struct{ roots []root }

// PathForms lists the equivalent ways to write one location, with forward slashes: relative to the first root,
// absolute (through each root as it was specified and as it resolves), and starting with "~/".
type PathForms struct {
	// Resolved names the file that a tool would access, with symlinks followed.
	Resolved []string
	// Requested names the path as it was sent, cleaned but with its symlinks intact.
	Requested []string
}

// IsPathArgument reports whether the tool argument called name contains a path, or an array of paths.
func IsPathArgument(name string) bool {
	return slices.Contains([]string{"path", "paths", "source", "destination"}, name)
}

// NewResolver returns the resolver that the server New(ctx, opts) uses.
func NewResolver(opts builtin.Options) (*Resolver, error) {
	cfg, err := parseArgs(opts.Args)
	if err != nil {
		return nil, err
	}
	return newResolver(opts, cfg.dirs)
}

func newResolver(opts builtin.Options, dirs []string) (*Resolver, error) {
	resolver := &Resolver{}
	for _, dir := range dirs {
		requested, err := filepath.Abs(opts.Path(dir))
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(requested)
		if err != nil {
			return nil, wrapPathError(requested, err)
		}
		resolver.roots = append(resolver.roots, root{requested: requested, resolved: resolved})
	}
	return resolver, nil
}

// Resolve returns the forms of path, which need not exist. Resolved is empty if the server would reject path.
func (r *Resolver) Resolve(path string) PathForms {
	forms := PathForms{Requested: r.listForms(r.makeAbsolute(path))}
	if entry, err := r.resolveEntry(path); err == nil { // what move_file acts on
		forms.Requested = sortUnique(append(forms.Requested, r.listForms(entry.resolved)...))
	}
	if p, err := r.resolvePath(path); err == nil {
		forms.Resolved = r.listForms(p.resolved)
	}
	return forms
}

func (r *Resolver) listForms(absolutePath string) []string {
	forms := []string{absolutePath}
	for i, servedRoot := range r.roots {
		for _, base := range []string{servedRoot.resolved, servedRoot.requested} {
			relativePath, isInside := getRelativePath(base, absolutePath)
			if !isInside {
				continue
			}
			forms = append(forms, filepath.Join(servedRoot.resolved, relativePath),
				filepath.Join(servedRoot.requested, relativePath))
			if i == 0 {
				forms = append(forms, relativePath)
			}
		}
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, form := range slices.Clone(forms) {
			if relativePath, isInside := getRelativePath(home, form); isInside {
				forms = append(forms, filepath.Join("~", relativePath))
			}
		}
	}
	for i, form := range forms {
		forms[i] = filepath.ToSlash(form)
	}
	return sortUnique(forms)
}

func sortUnique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
