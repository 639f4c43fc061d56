package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

// remoteSource selects a remote endpoint instead of a package type.
const remoteSource = "remote"

// InstallOptions configure the conversion of a Server to a config entry.
type InstallOptions struct {
	// Name is the name of the entry.
	Name string
	// Source is a package type or "remote". If it is empty, the first supported package is preferred to a remote.
	Source string
	// Values contains the user's values, by input name. They may contain ${VARIABLE} references.
	Values map[string]string
	Getenv func(name string) string
	// Prompt asks the user for a required input, and returns "" for no answer. It is nil without a terminal.
	Prompt func(Input) (string, error)
}

// An Installation is a config entry and the variables that it references.
type Installation struct {
	Entry config.Server
	// Secrets contains the values to store outside the config, by variable name.
	Secrets map[string]string
	// UnsetVariables are the secrets that the user must still provide.
	UnsetVariables []string
	// ExistingVariables are the secrets that the server will receive from the user's environment.
	ExistingVariables []string
	// UnusedValues are the names in InstallOptions.Values that match no input.
	UnusedValues []string
}

// BuildInstallation converts server to a config entry that runs a pinned package or connects to a remote endpoint.
func BuildInstallation(server Server, options InstallOptions) (*Installation, error) {
	r := &inputResolver{options: options, usedNames: map[string]bool{}, answers: map[string]string{}}
	r.Secrets = map[string]string{}
	r.Entry = config.Server{Name: options.Name, Env: map[string]string{}, Headers: map[string]string{}}
	if err := r.selectSource(server); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	if len(r.missingInputs) > 0 {
		return nil, fmt.Errorf("%s requires:\n  %s", server.Name, strings.Join(r.missingInputs, "\n  "))
	}
	for _, name := range slices.Sorted(maps.Keys(options.Values)) {
		if !r.usedNames[name] {
			r.UnusedValues = append(r.UnusedValues, name)
		}
	}
	return &r.Installation, nil
}

// selectSource fills the entry from the first usable package or remote that options.Source allows.
func (r *inputResolver) selectSource(server Server) error {
	source := r.options.Source
	var reasons []string
	for _, spec := range server.Packages {
		if source != "" && source != spec.RegistryType {
			continue
		}
		launcher, err := newLauncher(spec)
		if err == nil {
			r.addPackage(spec, launcher)
			return nil
		}
		reasons = append(reasons, fmt.Sprintf("%s package %s: %v", spec.RegistryType, spec.Identifier, err))
	}
	if source == "" || source == remoteSource {
		for _, transport := range []string{"streamable-http", "sse"} {
			index := slices.IndexFunc(server.Remotes, func(spec remoteSpec) bool { return spec.Type == transport })
			if index >= 0 {
				return r.addRemote(server.Remotes[index])
			}
		}
	}
	if len(reasons) > 0 {
		return fmt.Errorf("%s cannot be added:\n  %s", server.Name, strings.Join(reasons, "\n  "))
	}
	return fmt.Errorf("%s has no %s; it offers: %s", server.Name,
		cmp.Or(source, "package or remote"), cmp.Or(strings.Join(server.ListSources(), ", "), "nothing"))
}

func (r *inputResolver) addPackage(spec packageSpec, launcher launcher) {
	args := slices.Clone(launcher.args)
	for _, input := range spec.EnvironmentVariables {
		if value := r.resolveInput(input, input.Name); value != "" {
			r.Entry.Env[input.Name] = value
			if launcher.isContainer { // the name alone forwards the value, and keeps it out of the process list
				args = append(args, "-e", config.EscapeReferences(input.Name))
			}
		}
	}
	// Publishers often repeat the launcher's own arguments.
	runtimeArguments := slices.DeleteFunc(slices.Clone(spec.RuntimeArguments), func(input Input) bool {
		return slices.Contains(launcher.args, input.Name+input.Value)
	})
	args = slices.Concat(args, r.resolveArguments(runtimeArguments), launcher.target)
	r.Entry.Command = launcher.command
	r.Entry.Args = append(args, r.resolveArguments(spec.PackageArguments)...)
}

func (r *inputResolver) resolveArguments(inputs []Input) (args []string) {
	for _, input := range inputs {
		flag := config.EscapeReferences(input.Name)
		input.Name = cmp.Or(strings.TrimLeft(input.Name, "-"), input.ValueHint)
		switch value := r.resolveInput(input, ""); {
		case value == "":
		case input.Type != "named":
			args = append(args, value)
		case input.Format == "boolean": // a separate word would be parsed as a positional argument
			args = append(args, flag+"="+value)
		default:
			args = append(args, flag, value)
		}
	}
	return args
}

func (r *inputResolver) addRemote(spec remoteSpec) error {
	r.Entry.URL = r.resolveInput(Input{Name: "url", IsRequired: true, Value: spec.URL, Variables: spec.Variables}, "")
	if spec.Type == "sse" {
		r.Entry.Transport = "sse"
	}
	for _, input := range spec.Headers {
		if value := r.resolveInput(input, ""); value != "" {
			r.Entry.Headers[input.Name] = value
		}
	}
	hasScheme := strings.HasPrefix(r.Entry.URL, "https://") || strings.HasPrefix(r.Entry.URL, "http://")
	if r.Entry.URL != "" && !hasScheme {
		return errors.New("the server's URL must start with https:// or http://")
	}
	return nil
}
