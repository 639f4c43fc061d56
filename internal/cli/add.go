package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

type addOptions struct {
	env, headers     []string
	entry            config.Server // the fields that are bound directly to flags
	inProject, force bool
	registry         registryOptions
}

func newAddCommand(c *CLI) *cobra.Command {
	var options addOptions
	cmd := &cobra.Command{
		Use:   "add [flags] NAME [--] SPEC…",
		Short: "Add a server to your config",
		Long: `Add a built-in, a URL, a command line or a registry's server to your patchbay.json, keeping its comments.
--project writes to the project's, and --config to any client's file.
Write a secret as '${VARIABLE}', in single quotes, to keep it out of the file.`,
		Example: `  patchbay add demo
  patchbay add io.github.acme/weather
  patchbay add shop logs /var/log/shop
  patchbay add users --env 'DB=${DB_URL}' -- node server.mjs
  patchbay add docs https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'`,
		Args: requireArgs("a name, and then a built-in, a URL or a command line"),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := parseAddArgs(cmd.Flags(), args)
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if err == nil && isRegistryName(server.Command) && options.entry.Dir == "" {
				return c.runAddFromRegistry(cmd.Context(), server, &options)
			}
			if err == nil && options.registry.source+strings.Join(options.registry.assignments, "") != "" {
				err = errors.New("--set and --source apply only to a registry's server")
			}
			if err == nil {
				server, err = options.applyFlags(server)
			}
			if err != nil {
				return wrapUsageError(err)
			}
			server.Timeout, server.Protocol = c.options.Timeout, c.options.Protocol
			return c.runAdd(server, &options)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the -y in `npx -y` belongs to the server's command
	flags.StringArrayVarP(&options.env, "env", "e", nil,
		"set a variable: `NAME=VALUE`, or NAME to forward it from the environment (repeatable)")
	flags.StringArrayVarP(&options.headers, "header", "H", nil, "send a header: `'NAME: VALUE'` (repeatable)")
	flags.StringVar(&options.entry.Dir, "cwd", "", "start the server in this `DIRECTORY`")
	flags.StringVar(&options.entry.Transport, "transport", "", "use only this `KIND` for a URL: http or sse")
	flags.StringSliceVar(&options.entry.Include, "include", nil, "use only these `TOOLS`, where * is a wildcard")
	flags.StringSliceVar(&options.entry.Exclude, "exclude", nil, "exclude these `TOOLS`")
	flags.BoolVar(&options.entry.Lazy, "lazy", false, "start the server only when one of its tools is called")
	flags.StringVar(&options.entry.OAuth.ClientID, "client-id", "", "log in with this OAuth client `ID`")
	flags.BoolVar(&options.inProject, "project", false, "write to the project's patchbay.json")
	flags.BoolVar(&options.force, "force", false, "replace a server of the same name")
	options.registry.registerFlags(flags)
	registerFlagChoices(cmd, "transport", []string{"http", "sse"})
	return cmd
}

// parseAddArgs parses NAME SPEC…. Patchbay's flags may appear anywhere before the server's command line.
func parseAddArgs(flags *pflag.FlagSet, args []string) (config.Server, error) {
	if err := flags.Parse(args[1:]); err != nil {
		return config.Server{}, err
	}
	name, words := args[0], slices.Clone(flags.Args())
	hasSeparator := slices.Contains(args[1:len(args)-len(words)], "--")
	if len(words) == 0 {
		return parseUnnamedSpec(name)
	}
	if !hasSeparator && isBuiltinInvocation(name, words[0]) {
		words = append([]string{name}, words...)
	}
	isSingleWordSpec := strings.Contains(words[0], "://") ||
		strings.Contains(words[0], " ") && !isExecutable(words[0]) ||
		isRegistryName(words[0])
	if isSingleWordSpec && (!hasSeparator || len(words) == 1) {
		if err := flags.Parse(words[1:]); err != nil {
			return config.Server{}, err
		}
		split, err := config.SplitCommandLine(words[0])
		if err != nil {
			return config.Server{}, err
		}
		words = append(split, flags.Args()...)
	} else if !hasSeparator {
		for _, word := range words {
			flag, _, _ := strings.Cut(word, "=")
			if strings.HasPrefix(flag, "--") && !isCommonServerFlag(flag) && flags.Lookup(flag[2:]) != nil {
				return config.Server{}, fmt.Errorf("%s is ambiguous: put Patchbay's flags first, and -- "+
					"before the command", flag)
			}
		}
	}
	server, err := config.ParseWords(words, app.BuiltinNames())
	server.Name = name
	return server, err
}

// isCommonServerFlag reports whether flag, although Patchbay also has it, belongs to the server in a command line.
func isCommonServerFlag(flag string) bool {
	return slices.Contains([]string{"--server", "--registry", "--source", "--set"}, flag)
}

func parseUnnamedSpec(spec string) (config.Server, error) {
	if isRegistryName(spec) {
		return config.Server{Command: spec}, nil
	}
	server, err := config.ParseSpec(spec, app.BuiltinNames())
	if err == nil && server.Command == spec && !isExecutable(spec) {
		err = fmt.Errorf("missing SPEC for %s: expected a built-in (%s), a URL or a command; "+
			"`patchbay search %[1]s` finds a registry's servers", spec, strings.Join(app.BuiltinNames(), ", "))
	}
	server.Name = cmp.Or(server.Name, server.DefaultName())
	return server, err
}

// isBuiltinInvocation reports whether name is itself the built-in, as in `add logs /var/log`, rather than only a
// name, as in `add logs node server.mjs`. next is the word after name.
func isBuiltinInvocation(name, next string) bool {
	first, _, _ := strings.Cut(next, " ")
	if !slices.Contains(app.BuiltinNames(), name) || slices.Contains(app.BuiltinNames(), first) || name == "demo" ||
		name == "github" || name == "slack" {
		return false
	}
	if strings.Contains(first, "://") {
		return name == "openapi" || name == "sql" && !strings.HasPrefix(first, "http")
	}
	return !isExecutable(first) && !isExecutable(next)
}

func isExecutable(command string) bool {
	_, err := exec.LookPath(command)
	return err == nil
}

func (options *addOptions) applyFlags(spec config.Server) (config.Server, error) {
	s := options.entry
	s.Name, s.Builtin = spec.Name, spec.Builtin
	s.Command, s.Args, s.Env = spec.Command, spec.Args, spec.Env
	s.URL, s.Headers = spec.URL, spec.Headers
	for _, pair := range options.env {
		name, value, hasValue := strings.Cut(pair, "=")
		s.Env[name] = value
		if !hasValue {
			s.Env[name] = "${" + name + "}"
		}
	}
	for _, header := range options.headers {
		name, value, err := config.ParseHeader(header)
		if err != nil {
			return s, err
		}
		s.Headers[name] = value
	}
	switch {
	case !config.IsValidName(s.Name):
		return s, newInvalidNameError(s.Name)
	case !slices.Contains([]string{"", "stdio", "http", "sse"}, s.Transport):
		return s, errors.New("--transport takes http or sse")
	case s.URL == "" && (len(s.Headers) > 0 || s.OAuth.ClientID != "" || s.Transport != "" && s.Transport != "stdio"):
		return s, errors.New("--header, --client-id and --transport are for a server with a URL")
	case s.URL != "" && !strings.HasPrefix(s.URL, "http://") && !strings.HasPrefix(s.URL, "https://"):
		return s, errors.New("the URL must start with http:// or https://")
	}
	if s.Transport == "stdio" {
		s.Transport = ""
	}
	return s, nil
}

func (c *CLI) runAdd(server config.Server, options *addOptions) error {
	project, dir, err := findProject()
	if err != nil {
		return err
	}
	path, err := c.selectFileToEdit(project, options.inProject)
	if err != nil {
		return err
	}
	// The paths are relative to the working directory, and must resolve the same from any other.
	if server.Dir != "" && !strings.HasPrefix(server.Dir, "${") && !filepath.IsAbs(server.Dir) {
		server.Dir = filepath.Join(dir, server.Dir)
	} else if server.Dir == "" && server.URL == "" && server.ReferencesFileIn(dir) {
		server.Dir = dir
	}
	if relativePath, err := filepath.Rel(project.Root, server.Dir); err == nil && options.inProject {
		server.Dir = filepath.ToSlash(relativePath)
		if relativePath == "." {
			server.Dir = ""
		}
	}
	projectRoot := ""
	if options.inProject {
		projectRoot = project.Root
	}
	if err := c.applySandboxFlags(&server, projectRoot); err != nil {
		return wrapUsageError(err)
	}
	if c.options.DryRun {
		return c.printSanitized(fmt.Sprintf("would add %s (%s) to %s", server.Name, server.Summary(), path))
	}
	if err := config.AddServer(path, server, options.force); errors.Is(err, config.ErrExists) {
		return usageErrorf("%w; --force replaces it", err)
	} else if err != nil {
		return wrapUsageError(err)
	}
	if server.Command != "" && !strings.Contains(server.Command, "${") && !isExecutable(server.Command) {
		c.logf("patchbay: the command %s was not found; install it before you use the server", server.Command)
	}
	c.warnAboutSecrets(path, server)
	return c.printSanitized(fmt.Sprintf("added %s (%s) to %s", server.Name, server.Summary(), path))
}

// warnAboutSecrets warns if server has a literal credential and path is likely to be shared.
func (c *CLI) warnAboutSecrets(path string, server config.Server) {
	if path != config.UserFile() && server.ContainsSecret() {
		c.logf("patchbay: %s now contains a credential of %s; write it as ${VARIABLE} before you share the file", path,
			server.Name)
	}
}
