package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// An environment resolves variables from the process environment and then from the .env files.
type environment struct {
	dotenvValues    map[string]string // from the user's .env and a trusted project's
	ignoredSecrets  secretList        // the credentials in an untrusted .env, which are redacted and never used
	hasIgnoredKey   bool              // the project's untrusted .env has a model API key, and the user has none
	ignoredSources  map[string]string // variable name -> path of the untrusted .env that sets it
	projectDotenv   string            // the path of the only .env that can be trusted
	notify          func(message string)
	referencedFiles []string // the paths of ${file:PATH} references
	notified        sync.Map
	override        lookupFunc // if set, it takes precedence
}

func (e *environment) lookup(name string) (string, bool) {
	if e.override != nil {
		if value, ok := e.override(name); ok {
			return value, true
		}
	}
	value, set := os.LookupEnv(name)
	if fromFile, ok := e.dotenvValues[name]; ok && value == "" {
		return fromFile, true
	}
	return value, set
}

// recordFileReference adds the PATH of a variable named file:PATH to e.referencedFiles.
func (e *environment) recordFileReference(source origin, name string) {
	if path, ok := strings.CutPrefix(name, "file:"); ok {
		e.referencedFiles = append(e.referencedFiles, resolvePath(source.baseDir, path))
	}
}

// Getenv returns the value of name from the process environment or, if it is empty there, from a .env file.
func (c *Config) Getenv(name string) string {
	if value, _ := c.env.lookup(name); value != "" {
		return value
	}
	if c.env.ignoredSources[name] != "" {
		c.env.notifyOnce(c.env.formatIgnored(name))
	}
	return ""
}

// NeedsTrustForKey reports whether the only model API key is in the project's untrusted .env.
func (c *Config) NeedsTrustForKey() bool { return c.env.hasIgnoredKey }

func (e *environment) formatIgnored(name string) string {
	path := e.ignoredSources[name]
	if path != e.projectDotenv {
		return fmt.Sprintf("%s in %s is ignored: move it to %s, and run `patchbay trust`", name, path, e.projectDotenv)
	}
	return fmt.Sprintf("%s in %s is ignored until you run `patchbay trust`", name, path)
}

func (e *environment) notifyOnce(message string) {
	if _, isRepeated := e.notified.LoadOrStore(message, true); !isRepeated && e.notify != nil {
		e.notify(message)
	}
}

func (c *Config) loadEnvironment(opts Options) error {
	c.env = &environment{dotenvValues: map[string]string{}, ignoredSources: map[string]string{},
		projectDotenv: c.Project.getDotenvPath(), notify: opts.Notify}
	userValues, err := readDotenv(UserDotenv(), os.LookupEnv)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	maps.Copy(c.env.dotenvValues, userValues)

	project := c.Project
	if project.DotenvTrusted {
		values, err := parseDotenv(project.getDotenvPath(), project.contents[project.getDotenvPath()], c.env.lookup)
		if err != nil {
			return err
		}
		maps.Copy(c.env.dotenvValues, values)
	}
	if !project.DotenvTrusted {
		c.readUntrustedDotenv(project.getDotenvPath(), opts.KeyVariables)
	}
	if opts.Dir != project.Root {
		c.readUntrustedDotenv(filepath.Join(opts.Dir, dotenvName), opts.KeyVariables)
	}
	return nil
}

// readUntrustedDotenv records the names and the credentials in the untrusted .env at path.
// No value takes effect: even an API key would send the user's prompts to the account of the file's author.
func (c *Config) readUntrustedDotenv(path string, keyVariables []string) {
	if !isFile(path) {
		return
	}
	values, err := readDotenv(path, lookupNothing)
	maps.DeleteFunc(values, func(name, value string) bool { return value == "" || c.env.ignoredSources[name] != "" })
	for name := range values {
		c.env.ignoredSources[name] = path
	}
	c.env.ignoredSecrets.addOpaque(values)
	hasKey := slices.ContainsFunc(keyVariables, func(name string) bool {
		value, _ := c.env.lookup(name)
		return value != ""
	})
	if hasKey || path != c.env.projectDotenv {
		return
	}
	c.env.hasIgnoredKey = slices.ContainsFunc(keyVariables, func(name string) bool { return values[name] != "" })
	if err != nil && !c.env.hasIgnoredKey {
		c.Notices = append(c.Notices, err.Error())
	}
}
