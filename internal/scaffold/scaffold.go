// Package scaffold creates the files of a new MCP server on an official SDK.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The paths of two files in a new project.
const (
	TestFileName     = "server.test.yaml"
	EditorConfigName = ".vscode/mcp.json"
)

//go:embed all:templates
var templates embed.FS

// A Project describes the server to create.
type Project struct {
	Dir, Language string
	// Name is the name of the server and its package, derived from Dir.
	Name string
	// Command starts the server in Dir.
	Command []string
	// InstallCommands install its dependencies, when run in order in Dir.
	InstallCommands [][]string
}

// ListLanguages returns the valid values of Project.Language.
func ListLanguages() []string { return []string{"node", "python", "go"} }

// NewProject returns the project for language in dir. It writes nothing.
func NewProject(dir, language string) (*Project, error) {
	absoluteDir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	p := &Project{Dir: absoluteDir, Language: language, Name: deriveName(absoluteDir)}
	switch language {
	case "node":
		p.Command = []string{"node", "server.ts"}
		p.InstallCommands = [][]string{{"npm", "install", "--no-audit", "--no-fund"}}
	case "python":
		systemPython, python := "python3", ".venv/bin/python"
		if runtime.GOOS == "windows" {
			systemPython, python = "py", ".venv/Scripts/python.exe"
		}
		p.Command = []string{python, "server.py"}
		p.InstallCommands = [][]string{
			{systemPython, "-m", "venv", ".venv"},
			{python, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt"},
		}
	case "go":
		p.Command = []string{"go", "run", "."}
		// The build fills the cache, so that the first start does not exceed a host's timeout.
		p.InstallCommands = [][]string{{"go", "mod", "tidy"}, {"go", "build", "-o", os.DevNull, "."}}
	default:
		return nil, fmt.Errorf("unknown language %q; the languages are %s", language,
			strings.Join(ListLanguages(), ", "))
	}
	return p, nil
}

// deriveName returns the base name of dir in a form that is valid for an npm package, a Go module and a server.
func deriveName(dir string) string {
	name := strings.Join(regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(filepath.Base(dir)), -1), "-")
	reservedByGo := []string{"go", "main", "all", "std", "cmd", "tool", "toolchain", "work"}
	if name == "" || slices.Contains(reservedByGo, name) {
		return strings.TrimPrefix(name+"-server", "-")
	}
	return name
}

// Render returns the content of each file by its path relative to p.Dir. It fails if one of the files exists.
func (p *Project) Render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, root := range []string{"templates/common", "templates/" + p.Language} {
		err := fs.WalkDir(templates, root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[strings.TrimSuffix(strings.TrimPrefix(path, root+"/"), ".tmpl")], err = p.renderTemplate(path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil {
			return nil, fmt.Errorf("%s already exists; choose another directory", filepath.Join(p.Dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (p *Project) renderTemplate(path string) ([]byte, error) {
	source, err := templates.ReadFile(path)
	if err != nil {
		return nil, err
	}
	program := p.Command[0]
	if strings.Contains(program, "/") {
		program = "${workspaceFolder}/" + program
	}
	return []byte(strings.NewReplacer(
		"{{name}}", p.Name,
		"{{commandLine}}", strings.Join(p.Command, " "),
		"{{program}}", program,
		"{{arguments}}", string(rawjson.Marshal(p.Command[1:])),
	).Replace(string(source))), nil
}

// Write creates files, the result of Render, in p.Dir.
func (p *Project) Write(files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(p.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
