package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
)

// A Status reports whether a provider is usable.
type Status struct {
	Provider string `json:"provider"`
	Model    string `json:"model"` // the value for --model
	Usable   bool   `json:"usable"`
	Default  bool   `json:"default"` // selected if --model is omitted
	Detail   string `json:"detail"`
}

// ListStatuses returns the status of every provider, and an error if the specified model is unusable. It contacts only Ollama
// and the servers whose base URLs are set, and no hosted service.
func ListStatuses(ctx context.Context, opts Options) ([]Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	services := listServices()
	statuses := make([]Status, len(services))
	var wg sync.WaitGroup
	for i, s := range services {
		wg.Go(func() { statuses[i] = s.getStatus(ctx, Options{Getenv: opts.Getenv}) })
	}
	selectedTarget, err := resolveTarget(ctx, opts)
	wg.Wait()
	if err != nil {
		return statuses, err
	}
	row := &statuses[slices.Index(Names(), selectedTarget.name)]
	row.Model = client.Name(selectedTarget.Options)
	if selectedTarget.file != "" {
		row.Usable, row.Detail = selectedTarget.getLocalStatus(opts)
	}
	row.Default = row.Usable || !selectedTarget.isFallback
	return statuses, nil
}

func (s service) getStatus(ctx context.Context, opts Options) Status {
	status := Status{Provider: s.name, Model: DefaultModels()[slices.Index(Names(), s.name)]}
	variable, key := s.getAPIKey(opts)
	switch {
	case s.isHosted() && key == "":
		status.Detail = "set " + strings.Join(s.keys, " or ")
	case s.api == chatAPI && !s.isHosted() && opts.getenv(s.urlVariable) == "" && s.url == "":
		status.Detail = "any OpenAI-compatible service: pass --base-url"
	case s.api == chatAPI && !s.isHosted() && opts.getenv(s.urlVariable) == "":
		status.Detail = "not probed: run `patchbay models " + s.name + "`"
	default:
		t, err := resolveSpec(ctx, s.name, "", opts)
		switch {
		case errors.Is(err, ErrUsage):
			status.Detail = err.Error()
		case err != nil:
			status.Detail, _, _ = strings.Cut(strings.TrimPrefix(err.Error(), s.name+": "), ": ")
		case s.api == llamaServer:
			status.Model = client.Name(t.Options)
			status.Usable, status.Detail = t.getLocalStatus(opts)
		case s.isHosted():
			status.Usable, status.Detail = true, variable+" is set"
		default:
			status.Model, status.Usable, status.Detail = client.Name(t.Options), true, "running"
		}
	}
	return status
}

func (t *target) getLocalStatus(opts Options) (usable bool, detail string) {
	_, _, isDownloaded, err := t.findLocalFiles(opts)
	if err != nil {
		detail, _, _ = strings.Cut(strings.TrimPrefix(err.Error(), "local: "), "\n")
		return false, detail
	}
	return true, describeLocalModel(isDownloaded)
}
