package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/inspector"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// An inspectorSetup adapts the runtime to inspector.Setup.
type inspectorSetup struct {
	cli           *CLI
	hub           *hub.Hub
	conversations *app.ConversationPool // nil under `serve --ui`, where the page cannot add or remove servers
	addedSpecs    sync.Map              // server name -> --with value, for added servers that no loaded file has

	savesConversations bool
}

func (s *inspectorSetup) canManageServers() bool { return s.conversations != nil }

func (s *inspectorSetup) GetInfo() inspector.Info {
	options := s.cli.options
	inspectorInfo := inspector.Info{
		CanManage:          s.canManageServers(),
		CanSave:            !options.SelectsServers(),
		SavesConversations: s.savesConversations,
		Warnings:           s.cli.runtime.Config().Notices,
	}
	inspectorInfo.Directory, _ = os.Getwd()
	if s.conversations != nil {
		inspectorInfo.Model = s.conversations.DefaultModelName()
	}
	return inspectorInfo
}

func (s *inspectorSetup) DescribeServer(name string) inspector.ServerDescription {
	entry := s.cli.runtime.Config().Server(name)
	if entry == nil {
		return inspector.ServerDescription{}
	}
	if spec, ok := s.addedSpecs.Load(name); ok {
		return inspector.ServerDescription{
			Entry: *entry, Spec: spec.(string), Headers: formatHeaders(*entry), Removable: true,
		}
	}
	description := inspector.ServerDescription{
		Entry:       *entry,
		Spec:        s.findWithSpec(*entry),
		ConfigFiles: s.cli.options.ConfigFiles,
		Removable:   s.canManageServers() && entry.Source == config.UserFile(),
	}
	if description.Spec != "" {
		description.Headers = formatHeaders(*entry)
	}
	return description
}

// findWithSpec returns the --with value for entry, or "" if entry is from a config file.
func (s *inspectorSetup) findWithSpec(entry config.Server) string {
	if entry.Source != "--with" {
		return ""
	}
	// The flag's own text is preferred, because the paths in entry have been made absolute.
	var matches []config.Server
	for _, spec := range s.cli.options.With {
		server, err := config.ParseSpec(spec, app.BuiltinNames())
		server.Name = cmp.Or(server.Name, server.DefaultName())
		if err == nil && server.Name == entry.Name {
			matches = append(matches, server)
		}
	}
	if len(matches) == 1 {
		entry = matches[0]
	}
	return formatWithSpec(entry)
}

func (s *inspectorSetup) Reload() error { return s.cli.runtime.Reload() }

func (s *inspectorSetup) Add(form inspector.ServerForm) (string, error) {
	if !s.canManageServers() {
		return "", errors.New("servers are added to a gateway with `patchbay add`")
	}
	server, err := parseServerForm(form)
	if err != nil {
		return "", err
	}
	if s.cli.runtime.Config().Server(server.Name) != nil {
		return "", fmt.Errorf("%s: %w", server.Name, config.ErrExists)
	}
	// The spec is stored first, because the page calls DescribeServer as soon as the hub changes.
	if !form.Save || s.cli.options.SelectsServers() {
		s.addedSpecs.Store(server.Name, formatWithSpec(server))
	}
	if err := s.cli.runtime.AddServer(server, form.Save); err != nil {
		s.addedSpecs.Delete(server.Name)
		if errors.Is(err, config.ErrExists) && s.cli.options.SelectsServers() {
			err = fmt.Errorf("%s is already in %s, which is not loaded with --with or --config; "+
				"add it without saving, or run `patchbay remove %[1]s` first", server.Name, config.UserFile())
		}
		return "", err
	}
	return server.Name, nil
}

func (s *inspectorSetup) Remove(name string) error {
	if !s.DescribeServer(name).Removable {
		return errors.New("only a server that was added here, or is in your own patchbay.json, can be removed here")
	}
	if err := s.cli.runtime.RemoveServer(name); err != nil {
		return err
	}
	s.addedSpecs.Delete(name)
	return nil
}

// parseServerForm converts form to an entry. form.Settings has headers for a URL, and variables otherwise.
func parseServerForm(form inspector.ServerForm) (config.Server, error) {
	server, err := config.ParseSpec(form.Spec, app.BuiltinNames())
	if err != nil {
		return server, err
	}
	server.Name = cmp.Or(strings.TrimSpace(form.Name), server.Name, server.DefaultName())
	if !config.IsValidName(server.Name) {
		return server, newInvalidNameError(server.Name)
	}
	settings, separator, syntax := server.Env, "=", "NAME=value"
	if server.URL != "" {
		settings, separator, syntax = server.Headers, ":", "Name: value"
	}
	for i, line := range strings.Split(form.Settings, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, separator)
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || name == "" || strings.ContainsAny(name, " \t") {
			return server, fmt.Errorf("line %d is not %s", i+1, syntax)
		}
		isQuoted := len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1]
		if separator == "=" && isQuoted {
			value = value[1 : len(value)-1] // pasted from a .env file
		}
		settings[name] = value
	}
	return server, nil
}

func newInvalidNameError(name string) error {
	return fmt.Errorf("invalid server name %q: use letters, digits, - and _", name)
}

// replaceCredential returns a reference to the variable name if value is a literal credential, and otherwise value.
func replaceCredential(name, value string) string {
	if strings.Contains(value, "${") || !config.IsSecretName(name) && redact.Text(value) == value {
		return value
	}
	return "${" + name + "}"
}

// formatHeaders returns the --header values for server. The header X-Api-Key refers to the variable X_API_KEY.
func formatHeaders(server config.Server) (values []string) {
	headers := server.Unexpanded().Headers
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		values = append(values, name+": "+replaceCredential(variable, headers[name]))
	}
	return values
}

// formatWithSpec returns the --with value for server, with credential variables replaced by references.
func formatWithSpec(server config.Server) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		words = append(words, name+"="+replaceCredential(name, server.Env[name]))
	}
	for _, word := range append([]string{cmp.Or(server.Builtin, server.Command, server.URL)}, server.Args...) {
		words = append(words, redact.Text(word))
	}
	return server.Name + "=" + config.JoinCommandLine(words...)
}

func (s *inspectorSetup) Login(ctx context.Context, server string, visit func(url string)) error {
	entry := s.DescribeServer(server).Entry
	if entry.URL == "" || entry.Err != nil {
		return cmp.Or(entry.Err, errors.New("only a remote server has a login"))
	}
	return s.cli.runtime.Login(ctx, entry, &oauth.Prompter{OpenURL: visit})
}

func (s *inspectorSetup) Allow(server, tool string) error {
	rule := hub.Rule{Allow: server + "." + tool}
	if strings.Contains(rule.Allow, "*") {
		return errors.New("a rule would treat the * in this name as a wildcard")
	}
	if _, err := app.SaveRule(rule); err != nil {
		return err
	}
	return s.hub.AddRule(rule)
}
