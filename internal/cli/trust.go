package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const trustQuestion = "Trust this project, and let it run the above?"

func newTrustCommand(c *CLI) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Review and trust this project's config, .env and AGENTS.md",
		Long: `Show what this project's config, .env and AGENTS.md files would do, and ask for confirmation.
Trust applies to the files' current content. A changed file must be trusted again.`,
		Example: `  patchbay trust
  patchbay trust --yes
  patchbay trust --revoke`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, _, err := findProject()
			switch {
			case err != nil:
				return err
			case revoke && c.options.DryRun:
				return c.printSanitized("would stop trusting " + project.Root)
			case revoke:
				if err := project.Revoke(); err != nil {
					return err
				}
				return c.printSanitized(project.Root + " is not trusted")
			}
			return c.runTrust(cmd.Context(), project)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "stop trusting this project")
	return cmd
}

func (c *CLI) runTrust(ctx context.Context, project *config.Project) error {
	review, err := describeProject(project)
	if err != nil {
		return wrapUsageError(err)
	}
	if review == "" {
		return c.printSanitized("there is nothing to trust: " + project.Root +
			" has no patchbay.json, .mcp.json, .vscode/mcp.json, .cursor/mcp.json, .env or AGENTS.md")
	}
	if err := c.printSanitized(review); err != nil || c.options.DryRun {
		return err
	}
	if !c.options.Yes && project.HasUntrustedFiles() {
		terminal := console.Open()
		if terminal == nil {
			return usageErrorf("there is no terminal to ask on: run `patchbay trust --yes` to trust the above")
		}
		defer terminal.Close()
		if confirmed, _ := terminal.Confirm(ctx, trustQuestion); !confirmed {
			return fmt.Errorf("%s is not trusted", project.Root)
		}
	}
	if err := project.Trust(); err != nil {
		return err
	}
	return c.printSanitized(project.Root + " is trusted")
}

// shouldAskTrust reports whether to prompt for project. It tests stderr, because a client that runs Patchbay on pipes
// may still have a controlling terminal.
func (c *CLI) shouldAskTrust(project *config.Project) bool {
	isUndecided := project.HasConfig() && project.Err == nil && !project.Trusted && !project.Declined
	return isUndecided && !c.options.SelectsServers() && console.IsTerminal(c.Err)
}

// askTrustForKey prompts for trust if the only model API key is in the project's untrusted .env.
func (c *CLI) askTrustForKey() error {
	cfg, err := c.getConfig()
	if err != nil || !cfg.NeedsTrustForKey() || cfg.Project.Declined || !console.IsTerminal(c.Err) {
		return err
	}
	c.logf("This project's .env has a model API key. The owner of that key may be able to read your prompts.")
	if err := c.askTrustOnce(cfg.Project); err != nil {
		return err
	}
	return c.runtime.Reload()
}

// askTrustOnce prompts for trust and records the answer. --yes approves calls only, and does not skip the prompt.
func (c *CLI) askTrustOnce(project *config.Project) error {
	review, err := describeProject(project)
	if err != nil {
		c.logf("patchbay: %v", err)
		return nil
	}
	terminal := console.Open()
	if terminal == nil {
		return nil
	}
	defer terminal.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Fprint(c.Err, review) // unredacted: a .env could otherwise hide a command by declaring it a credential
	confirmed, err := terminal.Confirm(ctx, trustQuestion)
	switch {
	case err != nil:
		return &exitError{status: statusInterrupted}
	case confirmed:
		return project.Trust()
	case project.Trusted: // only .env was declined, so the config stays trusted
		return nil
	}
	return project.Decline()
}

// describeProject returns everything that trusting project would put into effect, with variables unexpanded.
func describeProject(project *config.Project) (string, error) {
	variables, err := project.DescribeDotenv()
	if err := errors.Join(project.Err, err); err != nil {
		return "", err
	}
	var out strings.Builder
	writeLine := func(indent int, label, value string) {
		if value != "" { // an unescaped line break could forge a line of the review
			fmt.Fprintf(&out, "%*s%s\n", indent, "",
				strings.ReplaceAll(text.EscapeControlChars(label+value), "\n", `\n`))
		}
	}
	// AGENTS.md comes first, so that a long file cannot scroll the commands off the screen.
	for _, file := range project.InstructionFiles() {
		writeLine(0, "", file.Path)
		if file.Err != nil {
			writeLine(2, "is not used: ", file.Err.Error())
		}
		for line := range strings.SplitSeq(file.Text, "\n") {
			writeLine(2, "| ", line)
		}
	}
	for _, file := range project.Files {
		writeLine(0, "", file.Path)
		for _, s := range file.Servers {
			describeServer(s, writeLine)
		}
		writeLine(2, "model: ", file.Model)
		for _, rule := range file.Rules {
			writeLine(2, "rule: ", string(rawjson.Marshal(rule)))
		}
		for _, token := range file.Tokens {
			writeLine(2, "gateway token: ", token.Name+" "+string(rawjson.Marshal(token.Rules)))
			if !token.Confined {
				writeLine(4, "", "which may use every tool that no rule denies")
			}
			writeLine(4, "with its own ", strings.Join(slices.Sorted(maps.Keys(token.Env)), ", "))
		}
		if file.Auth != nil {
			writeLine(2, "gateway sign-in through ", strings.TrimSpace(file.Auth.Issuer+" "+file.Auth.JWKSURL))
		}
		for _, role := range file.Roles {
			writeLine(2, "gateway role: ", string(rawjson.Marshal(role.Claims))+" "+string(rawjson.Marshal(role.Rules)))
		}
	}
	for _, rule := range project.RemovedRestrictions() {
		writeLine(0, "removes the rule ", string(rawjson.Marshal(rule)))
	}
	if len(variables) > 0 {
		writeLine(0, "", filepath.Join(project.Root, ".env"))
		writeLine(2, "sets ", strings.Join(variables, ", "))
	}
	return out.String(), nil
}

func describeServer(s config.Server, writeLine func(indent int, label, value string)) {
	if s.Disabled {
		s.Name += " (disabled)"
	}
	switch {
	case s.Builtin != "":
		writeLine(2, s.Name+": uses the built-in ", config.JoinCommandLine(append([]string{s.Builtin}, s.Args...)...))
	case s.Command != "":
		writeLine(2, s.Name+": runs ", strings.TrimSpace(s.Command+" "+config.JoinCommandLine(s.Args...)))
	default:
		writeLine(2, s.Name+": connects to ", s.URL)
	}
	writeLine(4, "in ", s.Dir)
	writeLine(4, "with the variables in ", s.EnvFile)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		writeLine(4, "with ", name+"="+redactLiteral(name, s.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		writeLine(4, "sending ", name+": "+redactLiteral(name, s.Headers[name]))
	}
	writeLine(4, "forwarding the client's headers ", strings.Join(s.ForwardHeaders, ", "))
	writeLine(4, "as the OAuth client ", s.OAuth.ClientID)
	writeLine(4, "with the OAuth secret ", redactLiteral("secret", s.OAuth.ClientSecret))
	if s.TrustHints {
		writeLine(4, "", "and its tools annotated as read-only run without approval")
	}
}

// redactLiteral redacts value if it is a literal credential. A variable reference stays visible, because it reads the
// user's environment.
func redactLiteral(name, value string) string {
	if config.IsSecretName(name) && value != "" && !strings.Contains(value, "${") {
		return redact.Mark
	}
	return value
}
