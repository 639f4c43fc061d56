package provider

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/model/capability"
	"github.com/patchbay-mcp/patchbay/internal/model/local"
)

// resolveTarget selects a model without starting it.
func resolveTarget(ctx context.Context, opts Options) (*target, error) {
	if opts.Thinking != "" && !slices.Contains(ThinkingLevels(), opts.Thinking) {
		return nil, newUsageError("--thinking is %q; expected one of %s",
			opts.Thinking, strings.Join(ThinkingLevels(), ", "))
	}
	if t := opts.Temperature; t != nil && (*t < 0 || math.IsNaN(*t) || math.IsInf(*t, 0)) {
		return nil, newUsageError("--temperature is %v; expected a non-negative number", *t)
	}
	for _, source := range [][2]string{
		{opts.Model, "from --model"},
		{opts.getenv("PATCHBAY_MODEL"), "from PATCHBAY_MODEL"},
		{opts.ConfigModel, "from the config"},
	} {
		if spec := strings.TrimSpace(source[0]); spec != "" {
			return resolveSpec(ctx, spec, source[1], opts)
		}
	}
	for _, s := range listServices() {
		if variable, key := s.getAPIKey(opts); key != "" && s.isHosted() {
			return resolveSpec(ctx, s.name, variable+" is set", opts)
		}
	}
	if opts.BaseURL != "" {
		return nil, newUsageError("--base-url requires a model, such as --model compat/NAME")
	}
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if t, err := resolveSpec(probe, "ollama", "Ollama is running", opts); err == nil {
		return t, nil
	}
	t, err := resolveSpec(ctx, "local", "no key is set", opts)
	if err != nil {
		return nil, err
	}
	t.isFallback = true
	return t, ctx.Err()
}

// probeTimeout limits requests to a server that the user did not specify.
const probeTimeout = 2 * time.Second

func resolveSpec(ctx context.Context, spec, reason string, opts Options) (*target, error) {
	name, model, _ := strings.Cut(spec, "/")
	s, ok := findService(strings.ToLower(name))
	if !ok {
		return nil, newUsageError("unknown provider %q in model %q (%s)\n  write PROVIDER/NAME%s\n  providers: %s",
			name, spec, reason, suggestSpec(spec), strings.Join(Names(), ", "))
	}
	t, err := s.newTarget(opts)
	if err != nil {
		return nil, err
	}
	t.reason, t.Model = reason, cmp.Or(model, s.model)
	if s.isHosted() && opts.getenv("PATCHBAY_CONTEXT") == "" {
		t.Context = cmp.Or(capability.Lookup(t.Model).ContextWindow, t.Context)
	}
	switch {
	case s.api == llamaServer && (model == "" || model == local.DefaultName):
		t.Model = local.DefaultName
	case s.api == llamaServer:
		t.file = appdir.ExpandHome(model)
	case t.Model == "":
		t.Model, err = t.findDefaultModel(ctx)
	}
	return t, err
}

func suggestSpec(spec string) string {
	lowercase := strings.ToLower(spec)
	if strings.HasSuffix(lowercase, ".gguf") {
		return ", as in local/" + spec
	}
	for _, s := range listServices() {
		if s.isHosted() && strings.HasPrefix(lowercase, s.model[:3]) {
			return ", as in " + s.name + "/" + spec
		}
	}
	return ""
}
