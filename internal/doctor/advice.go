package doctor

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

func suggestInstall(entry config.Server) string {
	switch filepath.Base(entry.Command) {
	case "npx", "npm", "node":
		return "install Node.js, which includes node and npx"
	case "uvx", "uv":
		return "install uv, which includes uvx"
	case "python":
		return `try "python3", or the python of the server's virtual environment`
	case "docker":
		return "install Docker"
	}
	return `install it, or correct "command" in ` + entry.Source
}

// suggestNextStep returns the next step for err, a failure of entry to start or to list its tools.
func suggestNextStep(entry config.Server, err error) string {
	if entry.Builtin == "scripts" {
		return `correct that file, or its path under "scripts" in ` + entry.Source
	}
	if errors.Is(err, oauth.ErrLoginNeeded) {
		return "run `" + oauth.LoginCommand(entry) + "`"
	}
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		switch status.Code {
		case http.StatusUnauthorized, http.StatusForbidden:
			return `give the entry a valid key, as "headers": {"Authorization": "Bearer ${TOKEN}"}`
		case http.StatusNotFound, http.StatusMethodNotAllowed:
			return "check the URL's path, which is most often /mcp, or /sse for an older server"
		}
	}
	message := strings.ToLower(err.Error())
	for _, knownError := range []struct{ substrings, next string }{
		{"modulenotfounderror|no module named",
			"install that module for the Python that the entry runs, or run the server with uv"},
		{"cannot find module|err_module_not_found|cannot find package",
			"check the script's path from " + entry.Dir + ", and run `npm install` beside it"},
		{"e404|404 not found - get", "check the package's name"},
		{"can't open file|no such file|does not exist",
			`check the paths, which start from ` + entry.Dir + `; "cwd" changes that`},
		{"permission denied", "make the file executable, or name its interpreter as the command"},
		{"docker daemon", "start Docker"},
		{"is not set|environment variable|api key|api_key",
			`pass what it needs in the entry's "env", since a server gets none of your other variables`},
		{"connection refused|actively refused", "start the server, or correct the URL's host and port"},
		{"no such host", "correct the URL's host, or check the network and HTTPS_PROXY"},
		{"certificate", "if the certificate is your organisation's own, name its authority in SSL_CERT_FILE"},
		{"negotiated protocol|unsupported protocol|speak protocol", `remove "protocol" from the entry, or upgrade the server`},
		{"gave no answer|timed out", "check that it serves MCP on " + entry.Kind() +
			" and waits for no input; if it is only slow, raise --timeout"},
	} {
		for substring := range strings.SplitSeq(knownError.substrings, "|") {
			if strings.Contains(message, substring) && entry.Builtin == "" {
				return knownError.next
			}
		}
	}
	switch {
	case entry.Builtin != "":
		return "correct its arguments in " + entry.Source
	case entry.Command != "":
		return "run `" + entry.Summary() + "` manually in " + entry.Dir + " to see its full output"
	}
	return "add --trace to see the requests and responses"
}
