package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

// maxInterpreterDepth limits a chain of #! lines and symbolic links.
const maxInterpreterDepth = 8

// listProgramPaths returns the paths that make up the program of spec: the executable at program, its interpreter,
// their libraries, its script and the CA certificates. The paths need not exist. The process can modify writablePaths.
func listProgramPaths(program string, spec process.Spec, writablePaths []string) []string {
	paths := listExecutablePaths(program, spec, maxInterpreterDepth)
	switch filepath.Base(program) {
	case "uvx":
		paths = append(paths, filepath.Join(filepath.Dir(resolveLinks(program)), "uv"))
	case "npx":
		paths = append(paths, listNodeModulePaths(spec.Dir)...)
	}
	if script := findScript(spec); script != "" {
		if !isInsideAny(script, writablePaths) {
			script = resolveLinks(script)
		}
		paths = append(paths, listScriptPaths(script)...)
	}
	for _, name := range []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	} {
		if path := cmp.Or(spec.Env[name], os.Getenv(name)); filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// listExecutablePaths returns path, the libraries installed with it, and the same for its link target or interpreter.
func listExecutablePaths(path string, spec process.Spec, depth int) []string {
	if _, err := exec.LookPath(path); err != nil || depth == 0 {
		return nil
	}
	paths := []string{path}
	dir := filepath.Dir(path)
	prefix := filepath.Dir(dir)
	if root, _, found := strings.Cut(path, "/node_modules/"); found {
		paths = append(paths, filepath.Join(root, "node_modules"))
	} else if filepath.Base(dir) == "bin" {
		// The prefix itself may be a project or a home directory.
		for _, name := range []string{"lib", "lib64", "libexec", "conf", "pyvenv.cfg"} {
			if name != "conf" || filepath.Base(path) == "java" {
				paths = append(paths, filepath.Join(prefix, name))
			}
		}
	} else if filepath.Base(dir) == "shims" {
		// A version manager, such as pyenv, may link to installations elsewhere.
		versions, _ := filepath.Glob(filepath.Join(prefix, "versions", "*"))
		paths = append(append(paths, prefix), versions...)
	}
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(resolveLinks(dir), target)
		}
		return append(paths, listExecutablePaths(target, spec, depth-1)...)
	}
	if spec.Command = readInterpreter(path); spec.Command != "" {
		if interpreter, err := process.Find(spec); err == nil {
			paths = append(paths, listExecutablePaths(interpreter, spec, depth-1)...)
		}
	}
	return paths
}

// readInterpreter returns the command in the #! line of the file at path, or "".
func readInterpreter(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	header := make([]byte, 256)
	byteCount, _ := file.Read(header)
	line, _, _ := strings.Cut(string(header[:byteCount]), "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		for word := range strings.FieldsSeq(line) {
			if filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") {
				return word
			}
		}
	}
	return ""
}

// findScript returns the absolute path of the first argument of spec that is an existing source file, or "".
func findScript(spec process.Spec) string {
	extensions := strings.Fields(".js .mjs .cjs .ts .mts .py .rb .php .sh .jar")
	for _, arg := range spec.Args {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(spec.Dir, arg)
		}
		if !slices.Contains(extensions, filepath.Ext(arg)) {
			continue
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			return arg
		}
	}
	return ""
}

// listScriptPaths returns script and its dependencies. Its directory is included only if it is named for code.
func listScriptPaths(script string) []string {
	dir := filepath.Dir(script)
	paths := []string{script}
	if slices.Contains([]string{"dist", "build", "src", "lib"}, filepath.Base(dir)) && !isChildOfHome(dir) {
		paths = append(paths, dir)
	}
	if extension := filepath.Ext(script); strings.HasSuffix(extension, "js") || strings.HasSuffix(extension, "ts") {
		paths = append(paths, listNodeModulePaths(dir)...)
	}
	return paths
}

func isChildOfHome(dir string) bool {
	home, err := os.UserHomeDir()
	return err == nil && resolveLinks(home) == resolveLinks(filepath.Dir(dir))
}

// listNodeModulePaths returns the paths that Node's module resolution reads for a file in dir.
func listNodeModulePaths(dir string) []string {
	paths := []string{filepath.Join(dir, "node_modules"), filepath.Join(dir, "package.json")}
	if parent := filepath.Dir(dir); parent != dir {
		paths = append(paths, listNodeModulePaths(parent)...)
	}
	return paths
}
