package inspector

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/inspector/testcase"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

type saveTestRequest struct {
	Servers []string
	Cases   []json.RawMessage
	File    string
}

// handlePreviewTest returns the test file that contains only the requested cases.
func (in *Inspector) handlePreviewTest(w http.ResponseWriter, r *http.Request) error {
	var request saveTestRequest
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	content, err := in.appendCases(nil, request)
	if err != nil {
		return err
	}
	return in.writeJSON(w, map[string]string{"yaml": string(content)})
}

// handleSaveTest appends the requested cases to a file in the working directory. Other directories are not
// supported, because a test file's relative paths resolve against its own directory.
func (in *Inspector) handleSaveTest(w http.ResponseWriter, r *http.Request) error {
	var request saveTestRequest
	if err := decodeRequest(w, r, &request); err != nil {
		return err
	}
	name := strings.TrimSpace(request.File)
	isYAML := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name))
	if !isYAML || !filepath.IsLocal(name) || name != filepath.Base(name) {
		return fmt.Errorf("invalid file name %q: expected a name that ends in .yaml, without a directory", name)
	}
	in.testFileMu.Lock()
	defer in.testFileMu.Unlock()
	content, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err = text.Decode(content)
	if err == nil {
		content, err = in.appendCases(content, request)
	}
	if err == nil {
		err = atomicfile.WriteFile(name, content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return in.writeJSON(w, map[string]string{"path": name})
}

func (in *Inspector) appendCases(existing []byte, request saveTestRequest) ([]byte, error) {
	for _, testCase := range request.Cases {
		if strings.Contains(string(testCase), redact.PlaceholderPrefix) {
			return nil, errors.New("the call or its result contains a credential, which a test file must not store")
		}
	}
	servers, err := in.describeTestServers(request.Servers)
	if err != nil {
		return nil, err
	}
	return testcase.Append(existing, servers, request.Cases)
}

func (in *Inspector) describeTestServers(names []string) ([]testcase.Server, error) {
	var descriptions []ServerDescription
	usesFlags := false
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		description := in.opts.Setup.DescribeServer(name)
		spec := in.opts.Redact(description.Spec)
		isRedacted := strings.Contains(spec, redact.PlaceholderPrefix) || strings.Contains(spec, redact.Mark)
		isUnknown := spec == "" && description.Entry.Source == ""
		if isUnknown || description.Headers != nil || isRedacted {
			return nil, fmt.Errorf("a test file cannot start %s; save it in a config file first", name)
		}
		usesFlags = usesFlags || description.listFlags() != nil
		descriptions = append(descriptions, description)
	}
	var servers []testcase.Server
	for _, description := range descriptions {
		server := testcase.Server{Name: description.Entry.Name, Spec: description.Spec}
		// `with` and `config` disable the default config files, so their servers then need `config` too.
		if server.Spec == "" && usesFlags {
			server.ConfigFile = shortenPath(description.Entry.Source)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// shortenPath returns path relative to the working directory if it is inside it.
func shortenPath(path string) string {
	directory, _ := os.Getwd()
	if relativePath, err := filepath.Rel(directory, path); err == nil && filepath.IsLocal(relativePath) {
		return filepath.ToSlash(relativePath)
	}
	return path
}
