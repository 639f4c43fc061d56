package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

type lookupFunc = func(name string) (string, bool)

// resolve returns s with its variables expanded and its paths absolute. It stores any error in the result's Err.
func (s Server) resolve(parentEnv *environment, workingDir string) Server {
	unexpanded := s
	s.unexpanded = &unexpanded
	var unset []string
	var entryEnv map[string]string
	var acceptsClaims bool
	lookup := func(name string) (string, bool) {
		if strings.HasPrefix(name, userPrefix) {
			return "", acceptsClaims
		}
		parentEnv.recordFileReference(s.origin, name)
		if value, ok := unexpanded.lookupPredefined(name); ok {
			return value, true
		}
		if value, ok := entryEnv[name]; ok {
			return value, true
		}
		return parentEnv.lookup(name)
	}
	expandText := func(text string) string {
		expanded, missingNames := expandVariables(text, lookup)
		unset = append(unset, missingNames...)
		if len(missingNames) > 0 {
			return text
		}
		return expanded
	}

	// The entry's env is expanded first, because its other fields may reference it.
	var envFileErr error
	if path := expandText(s.EnvFile); path != "" && len(unset) == 0 {
		entryEnv, envFileErr = readDotenv(resolvePath(s.baseDir, path), parentEnv.lookup)
	}
	env := map[string]string{}
	maps.Copy(env, entryEnv)
	for name, value := range s.Env {
		env[name] = expandText(value)
		if env[name] == "" && strings.HasSuffix(value, ":-}") {
			delete(env, name) // forwarded only if the variable is set
		}
	}
	entryEnv, s.Env = env, nil

	commandErr := s.splitCommand(lookup)
	headers := s.Headers
	s.Headers = nil
	s.mapStrings(expandText)
	acceptsClaims, s.Headers = true, maps.Clone(headers)
	for name, value := range headers {
		s.Headers[name] = expandText(value)
	}
	s.Env = env
	maps.DeleteFunc(s.Headers, func(_, value string) bool { return value == "" })
	s.resolvePaths(workingDir)

	if envFileErr != nil {
		envFileErr = fmt.Errorf("envFile: %w", envFileErr)
	}
	if err := cmp.Or(s.newUnsetVariablesError(unset, parentEnv), envFileErr, commandErr,
		s.validateRemote()); err != nil && s.Err == nil {
		s.Err = fmt.Errorf("%w (%s)", err, s.formatLocation())
	}
	s.resolveSandbox()
	return s
}

func (s *Server) resolvePaths(workingDir string) {
	if s.EnvFile != "" {
		s.EnvFile = resolvePath(s.baseDir, s.EnvFile)
	}
	if s.startsInWorkingDir() {
		s.Dir = workingDir
	}
	s.Dir = resolvePath(s.baseDir, s.Dir)
	for i, arg := range s.Args {
		s.Args[i] = appdir.ExpandHome(arg)
	}
	s.Command = appdir.ExpandHome(s.Command)
	if strings.Contains(filepath.ToSlash(s.Command), "/") {
		s.Command = resolvePath(s.Dir, s.Command)
	}
}

// startsInWorkingDir reports whether a user-level entry starts in the working directory. A command does so only if it
// has a relative path argument, because npx or python would load an untrusted project's code there.
func (s *Server) startsInWorkingDir() bool {
	hasRelativeArg := slices.ContainsFunc(s.Args, func(arg string) bool {
		_, path := splitPathPrefix(arg)
		return startsWithDotSegment(path) && !isFile(filepath.Join(s.baseDir, path))
	})
	return s.isUserLevel && s.Dir == "" && (s.Builtin != "" || hasRelativeArg)
}

// splitCommand splits a full command line in s.Command into Command and Args. It runs before expansion, so that a
// variable's value remains one argument.
func (s *Server) splitCommand(lookup lookupFunc) error {
	dir, _ := expandVariables(s.Dir, lookup)
	exists := func(command string) bool {
		path, _ := expandVariables(command, lookup)
		path = resolvePath(resolvePath(s.baseDir, dir), path)
		return isFile(path) || runtime.GOOS == "windows" && (isFile(path+".exe") || isFile(path+".cmd"))
	}
	if strings.ContainsAny(s.Command, " \t\"'") && !exists(s.Command) {
		// The executable's path may contain unquoted spaces.
		program, rest := "", s.Command
		for i, c := range s.Command {
			if c == ' ' && strings.ContainsAny(s.Command[:i], `/\`) && exists(s.Command[:i]) {
				program, rest = s.Command[:i], s.Command[i:]
			}
		}
		if program == "" && filepath.IsAbs(s.Command) {
			return nil // the executable does not exist, and the error should name its full path
		}
		words, err := SplitCommandLine(rest)
		if err != nil {
			return fmt.Errorf("command: %w", err)
		}
		if program != "" {
			words = append([]string{program}, words...)
		}
		if len(words) > 0 {
			s.Command, s.Args = words[0], slices.Concat(words[1:], s.Args)
		}
	}
	// Removing the `cmd /c` wrapper lets a Windows config work on other platforms.
	isCmdWrapper := len(s.Args) > 1 && strings.EqualFold(strings.TrimSuffix(s.Command, ".exe"), "cmd") &&
		strings.EqualFold(s.Args[0], "/c")
	if isCmdWrapper && runtime.GOOS != "windows" && s.Command != "cmd.exe" { // WSL can run cmd.exe
		s.Command, s.Args = s.Args[1], s.Args[2:]
		return s.splitCommand(lookup)
	}
	return nil
}

func (s *Server) newUnsetVariablesError(names []string, parentEnv *environment) error {
	slices.Sort(names)
	var causes []string
	for _, name := range slices.Compact(names) {
		switch path, isPath := strings.CutPrefix(name, "file:"); {
		case s.inputs[name] != "":
			causes = append(causes, fmt.Sprintf("%s has no value: set the variable %s", s.inputs[name], name))
		case parentEnv.ignoredSources[name] != "":
			causes = append(causes, "the variable "+parentEnv.formatIgnored(name))
		case strings.HasPrefix(name, userPrefix):
			causes = append(causes, fmt.Sprintf(`${%s} works only in the "headers" of a remote server`, name))
		case isPath:
			causes = append(causes, fmt.Sprintf("the file %s cannot be read", path))
		case variableNamePattern().MatchString(name):
			causes = append(causes, fmt.Sprintf("the variable %s is not set", name))
		default:
			causes = append(causes, fmt.Sprintf("${%s} is not a supported variable; write $${ for a literal ${", name))
		}
	}
	if causes == nil {
		return nil
	}
	return errors.New(strings.Join(causes, "; "))
}

func (s *Server) validateRemote() error {
	if s.URL == "" {
		return nil
	}
	// The error of url.Parse is not used because it includes the URL, which may contain a key.
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the URL must be valid and start with http:// or https://")
	}
	for name, value := range s.Headers {
		s.Headers[name] = strings.TrimSpace(value)
		if strings.ContainsAny(s.Headers[name], "\r\n") {
			return fmt.Errorf("the header %s contains a line break", name)
		}
	}
	return nil
}
