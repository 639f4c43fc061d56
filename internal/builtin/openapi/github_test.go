//go:build integration

package openapi

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func TestGitHubDescriptionYieldsValidToolForEveryOperation(t *testing.T) {
	descriptionPath := testutil.ToolPath(t, "node/node_modules/@octokit/openapi/generated/api.github.com.json")
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "KEY="+apiKey)
	var lastRequest requestRecorder
	server := "openapi '" + descriptionPath + "' --auth-env KEY --base-url " + startAPI(t, lastRequest.record)

	description, err := text.ReadFile(descriptionPath)
	if err != nil {
		t.Fatal(err)
	}
	operationCount := 0
	for _, pathItem := range rawjson.Members(rawjson.Get(description, "paths")) {
		for _, field := range rawjson.Members(pathItem.Value) {
			if rawjson.Get(field.Value, "operationId") != nil {
				operationCount++
			}
		}
	}
	tools := rawjson.Items([]byte(user.RunOK("tools", "--json", "--with", server)))
	if len(tools) != operationCount || len(tools) < 1000 {
		t.Errorf("got %d tools from %d operations", len(tools), operationCount)
	}
	for _, tool := range tools {
		var schema jsonschema.Schema
		err := json.Unmarshal(rawjson.Get(tool, "inputSchema"), &schema)
		if err == nil {
			_, err = schema.Resolve(nil)
		}
		if err != nil {
			t.Errorf("%s: %v", rawjson.Get(tool, "name"), err)
		}
	}

	const body = `{"title":"超时","milestone":9007199254740993}`
	user.RunOK("call", "--with", server, "issues_create", "owner=acme", "repo=shop", "body="+body)
	testutil.AssertContains(t, lastRequest.take(),
		"POST /repos/acme/shop/issues ", "Authorization: Bearer "+apiKey, "Content-Type: application/json", body)
	user.RunOK("call", "--with", server, "issues_list-for-repo", "owner=acme", "repo=shop", "labels=a b,c",
		"per_page=5")
	testutil.AssertContains(t, lastRequest.take(), "GET /repos/acme/shop/issues?labels=a%20b%2Cc&per_page=5 ")
}
