// Package openapi is the built-in server that converts the OpenAPI description of an HTTP API to tools.
//
// It parses descriptions lazily, as raw JSON. That preserves large numbers and property order, skips the response
// definitions that make up most of a description, and confines an error to the operation that contains it.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxListedSkipReasons limits the skipped operations that the server instructions list.
const maxListedSkipReasons = 20

type serverConfig struct {
	descriptionLocation string // a file path or a URL
	baseURL             *url.URL
	filter              operationFilter
	auth                *authenticator
}

// New returns the server for the description at the path or URL in the first argument.
func New(ctx context.Context, options builtin.Options) (*mcp.Server, error) {
	config, err := parseFlags(options)
	if err != nil {
		return nil, err
	}
	root, err := loadDescription(ctx, config, options)
	if err != nil {
		return nil, err
	}
	if err := config.auth.loadSchemes(root); err != nil {
		return nil, err
	}
	specs, skipReasons := listOperations(root)
	specs, err = config.filter.apply(specs)
	if err != nil {
		return nil, err
	}

	var operations []*operation
	for _, spec := range specs {
		op, err := buildOperation(spec, config, computeSchemaBudget(len(specs)))
		if err != nil {
			skipReasons = append(skipReasons, fmt.Sprintf("%s (%s %s): %v", spec.toolName, spec.method, spec.path, err))
			continue
		}
		operations = append(operations, op)
	}
	if len(operations) == 0 {
		return nil, errors.New("no operation is available" + formatSkipReasons(skipReasons))
	}
	if err := checkCredentialDestinations(config, operations); err != nil {
		return nil, err
	}
	if options.Warn != nil {
		for _, reason := range skipReasons {
			options.Warn("skipped " + text.FormatLine(reason, 500))
		}
	}

	info := root.get("info")
	summary := strings.TrimSpace(info.get("title").getText() + "\n" + text.Truncate(info.get("description").getText(),
		1000))
	server := builtin.NewServer("openapi", cmp.Or(summary, "An HTTP API.")+formatSkipReasons(skipReasons))
	client := newAPIClient(config.auth)
	for _, op := range operations {
		server.AddTool(op.tool, client.newToolHandler(op))
	}
	return server, nil
}

func parseFlags(options builtin.Options) (*serverConfig, error) {
	var config serverConfig
	flags := builtin.Flags("openapi")
	baseURL := flags.String("base-url", "", "the URL of the API; overrides the server in the description")
	headers := flags.StringArray("header", nil, "'Name: value' to send with every call; ${VAR} is expanded")
	authEnv := flags.StringArray("auth-env", nil, "[SCHEME=]VAR, the environment variable that contains a credential")
	flags.StringSliceVar(&config.filter.tags, "tag", nil, "offer the operations with this tag")
	flags.StringSliceVar(&config.filter.patterns, "operation", nil, "offer this operation; * matches any text")
	flags.BoolVar(&config.filter.readOnly, "read-only", false, "hide the operations that write")
	err := flags.Parse(options.Args)
	if err != nil {
		return nil, err
	}
	if flags.NArg() != 1 {
		return nil, errors.New(
			`expected one description, a file or a URL, as in "openapi ./api.yaml"; put quotes around a --header`)
	}
	config.descriptionLocation = flags.Arg(0)
	if *baseURL != "" {
		config.baseURL, err = webapi.ParseURL(*baseURL)
		if err != nil {
			return nil, fmt.Errorf("--base-url: %w", err)
		}
	}
	config.auth, err = newAuthenticator(*headers, *authEnv, options.Getenv)
	return &config, err
}

func formatSkipReasons(reasons []string) string {
	var output strings.Builder
	for _, reason := range reasons[:min(len(reasons), maxListedSkipReasons)] {
		output.WriteString("\nSkipped " + text.FormatLine(reason, 300))
	}
	if len(reasons) > maxListedSkipReasons {
		fmt.Fprintf(&output, "\nSkipped %d more.", len(reasons)-maxListedSkipReasons)
	}
	return output.String()
}
