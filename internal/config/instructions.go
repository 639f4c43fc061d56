package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config/trust"
)

const (
	instructionsFileName = "AGENTS.md"
	maxInstructionsSize  = 32 << 10 // bytes per file
)

// An InstructionFile is an AGENTS.md file, whose text is added to the model's system prompt.
type InstructionFile struct {
	Path      string
	Text      string // at most maxInstructionsSize bytes
	Truncated bool
	Trusted   bool
	Err       error // why the file could not be read
}

func readInstructionFile(path string) InstructionFile {
	file := InstructionFile{Path: path}
	content, err := readFileLimited(path)
	if err == nil {
		content, err = decodeText(path, content)
	}
	if err != nil {
		file.Err = err
		return file
	}
	file.Text = strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if len(file.Text) > maxInstructionsSize {
		file.Text = strings.ToValidUTF8(file.Text[:maxInstructionsSize], "")
		file.Truncated = true
	}
	return file
}

func (f InstructionFile) getTrustKey() string {
	return filepath.Join(resolveSymlinks(filepath.Dir(f.Path)), instructionsFileName)
}

// InstructionFiles returns the AGENTS.md files from the repository root, or else the project root, down to the
// working directory. Each is trusted separately from the config, so that editing it stops no server.
func (p *Project) InstructionFiles() []InstructionFile {
	p.instructionsOnce.Do(func() {
		dirs := listSearchDirs(p.workingDir)
		if !isRepositoryRoot(dirs[len(dirs)-1]) {
			dirs = dirs[:slices.Index(dirs, p.Root)+1]
		}
		store, _ := trust.Read() // an unreadable store trusts nothing
		for _, dir := range slices.Backward(dirs) {
			path := filepath.Join(dir, instructionsFileName)
			if !isFile(path) || isSameFile(path, appdir.Config(instructionsFileName)) {
				continue
			}
			file := readInstructionFile(path)
			file.Trusted = store.Instructions[file.getTrustKey()] == trust.Digest([]byte(file.Text))
			if file.Text != "" || file.Err != nil {
				p.instructionFiles = append(p.instructionFiles, file)
			}
		}
	})
	return p.instructionFiles
}

// LoadInstructions concatenates the user's AGENTS.md and the project's trusted ones, most specific last.
// It returns a notice for each file that is skipped or truncated.
func (c *Config) LoadInstructions() (instructions string, notices []string) {
	files := c.Project.InstructionFiles()
	if path := appdir.Config(instructionsFileName); isFile(path) {
		userFile := readInstructionFile(path)
		userFile.Trusted = true
		files = append([]InstructionFile{userFile}, files...)
	}
	var sections []string
	for _, file := range files {
		switch {
		case file.Err != nil:
			notices = append(notices, fmt.Sprintf("%v; the file is not used", file.Err))
		case !file.Trusted:
			notices = append(notices,
				file.Path+" is new or has changed, and is not used: run `patchbay trust` to review it")
		case file.Text != "":
			sections = append(sections, file.Text)
			if file.Truncated {
				notices = append(notices,
					fmt.Sprintf("only the first %d KiB of %s are used", maxInstructionsSize>>10, file.Path))
			}
		}
	}
	return strings.Join(sections, "\n\n"), notices
}
