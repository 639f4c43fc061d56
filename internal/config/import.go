package config

import (
	"io"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// ImportOptions configures Import.
type ImportOptions struct {
	Replace bool // overwrite an existing entry with the same name
	DryRun  bool
}

// An ImportResult is the result of importing one server.
type ImportResult struct {
	Server     Server
	SkipReason string // empty if the server was copied
}

// Import copies the servers of files, with their variables unexpanded, and their deny and ask rules to the Patchbay
// config at path, in one atomic edit.
func Import(path string, files []*File, opts ImportOptions) (results []ImportResult, err error) {
	err = editFile(path, func(d *document) error {
		original := d.text
		results = nil
		importer := newImporter(d.Servers, opts)
		var restrictions []policy.Rule
		for _, file := range files {
			results = append(results, importer.addFile(file, findOrigin(path, ""))...)
			restrictions = append(restrictions, subtractRules(filterRestrictions(file.Rules), restrictions)...)
		}
		if err := d.putServers(importer.accepted); err != nil {
			return err
		}
		for _, rule := range subtractRules(restrictions, d.Rules) {
			d.text = d.text.Append(rawjson.Marshal(rule), "rules")
		}
		if opts.DryRun {
			d.text = original
		}
		return nil
	})
	return results, err
}

// An importer decides which servers to copy.
type importer struct {
	opts            ImportOptions
	existing        map[string]Server // by name: the entries that the target file has
	imported        map[string]Server // by name: accepted
	namesByIdentity map[string]string // for both of the above
	accepted        []Server
}

func newImporter(existing []Server, opts ImportOptions) *importer {
	im := &importer{
		opts:            opts,
		existing:        map[string]Server{},
		imported:        map[string]Server{},
		namesByIdentity: map[string]string{},
	}
	for _, server := range existing {
		im.existing[server.Name] = server
		im.namesByIdentity[server.formatIdentity()] = server.Name
	}
	return im
}

func (im *importer) addFile(file *File, target origin) (results []ImportResult) {
	namesInFile := map[string]bool{}
	for _, server := range file.Servers {
		namesInFile[server.Name] = true
	}
	for _, server := range file.Servers {
		server = server.relocate(target)
		skipReason := im.findSkipReason(server, namesInFile)
		if skipReason == "" {
			im.accepted = append(im.accepted, server)
			im.imported[server.Name] = server
			im.namesByIdentity[server.formatIdentity()] = server.Name
		}
		results = append(results, ImportResult{server, skipReason})
	}
	return results
}

// findSkipReason returns why server is not copied, or "". namesInFile has the names in its source file:
// two equal entries in one file are separate instances, not duplicates.
func (im *importer) findSkipReason(server Server, namesInFile map[string]bool) string {
	first, isImported := im.imported[server.Name]
	existing, exists := im.existing[server.Name]
	otherName, hasOtherName := im.namesByIdentity[server.formatIdentity()]
	switch {
	case server.Err != nil:
		return server.Err.Error()
	case server.isSelfReferential(true):
		return "it is this Patchbay"
	case isImported && first.isEquivalent(server) || !isImported && exists && existing.isEquivalent(server):
		return "already present"
	case isImported:
		return "differs from the one in " + first.Source + ", which is imported"
	case exists && !im.opts.Replace:
		return "differs from the existing entry; --force replaces it"
	case !exists && hasOtherName && !namesInFile[otherName]:
		return "already present as " + otherName
	}
	return ""
}

// formatIdentity returns a string that is equal for entries that differ only in name, transport type or timeout.
func (s Server) formatIdentity() string {
	s = s.Unexpanded()
	s.Transport, s.Timeout = "", 0
	return string(encodeEntry(clients.Client{}, s))
}

// ReadStdin is ReadFile for piped JSON. Its relative paths are resolved against dir.
func ReadStdin(in io.Reader, dir string) (*File, error) {
	const name = "/dev/stdin"
	content, err := readAllLimited(name, in)
	if err != nil {
		return nil, err
	}
	return Parse(name, content, dir)
}

// DescribeInputs returns the name and description of each variable that replaces a VS Code input of s.
func (s Server) DescribeInputs() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(s.inputs)) {
		lines = append(lines, name+" for "+s.inputs[name])
	}
	return lines
}
