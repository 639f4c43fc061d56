package provider

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/local"
)

// A Report is the result of Check.
type Report struct {
	Name   string // PROVIDER/NAME; empty if no model was selected
	Reason string
	Detail string // what the check verified
}

// Check verifies the API key and base URL of the model that Choose would select. It starts no process, downloads
// nothing and consumes no tokens.
func Check(ctx context.Context, opts Options) (Report, error) {
	t, err := resolveTarget(ctx, opts)
	if err != nil {
		return Report{}, err
	}
	report := Report{Name: client.Name(t.Options), Reason: t.reason}
	if t.api == llamaServer {
		program, _, isDownloaded, err := t.findLocalFiles(opts)
		report.Detail = describeLocalModel(isDownloaded)
		if err == nil && t.isFallback && !isDownloaded {
			err = newNoModelError("")
		}
		if err != nil && t.isFallback {
			return Report{}, err
		}
		if err == nil {
			err = local.CheckEngine(ctx, program)
		}
		return report, err
	}
	if t.name == "openrouter" { // its model list is public, so it does not verify the key
		if _, err := client.FetchJSON[struct{}](ctx, t.Options, "key", client.Bearer(t.APIKey), nil); err != nil {
			return report, t.addHint(fmt.Errorf("%s: %w", t.name, err))
		}
	}
	names, err := t.listModels(ctx)
	report.Detail = "the service responds"
	if t.APIKey != "" {
		report.Detail = "the service accepts " + t.keyVariable
	}
	switch {
	case getHTTPStatus(err) == http.StatusNotFound || getHTTPStatus(err) == http.StatusMethodNotAllowed:
		report.Detail = "the service responds but has no model list, so the key and the model name were not checked"
	case err != nil:
		report.Detail = ""
		return report, err
	case !slices.Contains(names, t.Model) && !slices.Contains(names, t.Model+":latest"):
		report.Detail += ", but does not list " + t.Model
	}
	return report, nil
}

func describeLocalModel(isDownloaded bool) string {
	if isDownloaded {
		return "llama-server and the model are installed"
	}
	return "downloads " + local.DefaultSize + " on first use"
}
