// Client runs the client scenarios of the conformance suite through the hub. It uses every tool, resource and
// prompt that the server lists.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

const server = "suite"

// A scenario is the context that the suite passes to a client in MCP_CONFORMANCE_CONTEXT.
type scenario struct {
	Name         string `json:"name"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []call `json:"toolCalls"`
}

type call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func main() {
	if err := run(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	var s scenario
	if encoded := os.Getenv("MCP_CONFORMANCE_CONTEXT"); encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &s); err != nil {
			return err
		}
	}
	// Scenarios run concurrently and may reuse a port, so each needs its own token store.
	stateDir, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stateDir)
	if err := os.Setenv("PATCHBAY_HOME", stateDir); err != nil {
		return err
	}

	settings := config.OAuth{
		ClientID: s.ClientID, ClientSecret: s.ClientSecret,
		ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
	}
	if s.Name == "auth/client-credentials-basic" {
		settings.Grant = "client_credentials"
	}
	prompter := &oauth.Prompter{OpenURL: openInFakeBrowser}
	transport, err := oauth.NewTransport(oauth.Options{URL: url, OAuth: settings, Prompter: prompter})
	if err != nil {
		return err
	}
	h, err := hub.New(
		[]hub.Server{{Name: server, URL: url, HTTPClient: &http.Client{Transport: transport}}},
		&hub.Options{Elicitation: true, Sampling: true, Roots: []string{stateDir}},
	)
	if err != nil {
		return err
	}
	defer h.Close()
	return errors.Join(callTools(ctx, h, s.ToolCalls), readResourcesAndPrompts(ctx, h))
}

// openInFakeBrowser fetches loginURL. The suite's login page redirects without user interaction.
func openInFakeBrowser(loginURL string) {
	if resp, err := http.Get(loginURL); err == nil {
		resp.Body.Close()
	}
}

// acceptDefaults accepts a form with its default values, and true for each boolean field that has no default.
func acceptDefaults(_ context.Context, request hub.InputRequest) (json.RawMessage, error) {
	form, err := console.ParseForm(request.Params)
	values := map[string]json.RawMessage{}
	for _, field := range form.Fields {
		if field.Type == "boolean" && field.Default == nil {
			values[field.Name] = json.RawMessage("true")
		}
	}
	return console.BuildAcceptResult(form, values), err
}

func callTools(ctx context.Context, h *hub.Hub, calls []call) error {
	tools, err := h.Tools(ctx)
	if err != nil {
		return err
	}
	if calls == nil {
		for _, tool := range tools {
			arguments := buildSampleArguments(tool.Schema)
			if tool.Name == "json_schema_echo" { // receives the schema of the scenario's first tool
				arguments = rawjson.Set(nil, "schema", tools[0].Schema)
			}
			calls = append(calls, call{tool.Name, arguments})
		}
	}
	for _, c := range calls {
		// Some scenarios reject a call deliberately, and the suite scores only the requests that it receives.
		call := hub.Call{Server: server, Tool: c.Name, Arguments: c.Arguments, Origin: hub.OriginUser,
			Ask: acceptDefaults}
		if _, err := h.Call(ctx, call); err != nil {
			log.Print(err)
		}
	}
	return nil
}

func buildSampleArguments(schema []byte) []byte {
	samples := map[string]string{"number": "3", "string": `"sample"`}
	var arguments rawjson.Object
	for _, property := range rawjson.Members(rawjson.Get(schema, "properties")) {
		if sample, ok := samples[rawjson.String(rawjson.Get(property.Value, "type"))]; ok {
			arguments = arguments.Set(property.Key, []byte(sample))
		}
	}
	return arguments.JSON()
}

func readResourcesAndPrompts(ctx context.Context, h *hub.Hub) error {
	if h.Status()[0].State != hub.Ready {
		return nil
	}
	var failures []error
	resources, _ := h.Resources(ctx)
	for _, resource := range resources {
		_, err := h.Read(ctx, server, resource.URI, hub.Callbacks{})
		failures = append(failures, err)
	}
	prompts, _ := h.Prompts(ctx)
	for _, prompt := range prompts {
		_, err := h.Prompt(ctx, server, prompt.Name, nil, hub.Callbacks{})
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
