package app

import (
	"context"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/github"
	"github.com/patchbay-mcp/patchbay/internal/builtin/slack"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
)

const credentialCheckTimeout = 15 * time.Second

// CheckCredentials verifies the token of a built-in that starts without one. It returns no findings for other servers.
func (r *Runtime) CheckCredentials(ctx context.Context, entry config.Server) []doctor.Finding {
	check := map[string]func(context.Context, builtin.Options) (string, error){
		"github": github.CheckCredentials,
		"slack":  slack.CheckCredentials,
	}[entry.Builtin]
	if check == nil || entry.Disabled || entry.Err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, credentialCheckTimeout)
	defer cancel()
	summary, err := check(ctx, builtin.Options{Args: entry.Args, Dir: entry.Dir, Getenv: r.newEntryGetenv(entry)})
	if err != nil {
		next := "set the token in the environment or in " + config.UserDotenv()
		return []doctor.Finding{{Level: doctor.Error, Subject: "token", Message: err.Error(), Next: next}}
	}
	return []doctor.Finding{{Level: doctor.OK, Subject: "token", Message: summary}}
}

// newEntryGetenv returns a lookup in which the env of entry overrides the runtime's variables.
func (r *Runtime) newEntryGetenv(entry config.Server) func(string) string {
	return func(name string) string {
		if value, ok := entry.Env[name]; ok {
			return value
		}
		return r.Getenv(name)
	}
}
