//go:build integration

package triage

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// newRequestValidator returns a hook that fails the test on a request that description does not allow.
func newRequestValidator(t *testing.T, description *openapi3.T) func(*http.Request) {
	variableRegexp := regexp.MustCompile(`\\\{([\w-]+)\\\}`)
	paths := description.Paths.InMatchingOrder()
	pathRegexps := map[string]*regexp.Regexp{}
	for _, path := range paths {
		pathRegexps[path] = regexp.MustCompile("^" +
			variableRegexp.ReplaceAllString(regexp.QuoteMeta(path), "([^/]+)") + "$")
	}
	return func(request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		for _, path := range paths {
			pathItem := description.Paths.Value(path)
			operation := pathItem.GetOperation(request.Method)
			pathValues := pathRegexps[path].FindStringSubmatch(request.URL.EscapedPath())
			if pathValues == nil || operation == nil {
				continue
			}
			input := &openapi3filter.RequestValidationInput{
				Request:    request,
				PathParams: map[string]string{},
				Options:    &openapi3filter.Options{SkipSettingDefaults: true},
				Route: &routers.Route{
					Spec: description, Path: path, PathItem: pathItem, Method: request.Method, Operation: operation,
				},
			}
			for i, match := range variableRegexp.FindAllStringSubmatch(regexp.QuoteMeta(path), -1) {
				input.PathParams[match[1]] = pathValues[i+1]
			}
			if err := openapi3filter.ValidateRequest(request.Context(), input); err != nil {
				t.Errorf("%s %s: %.500v", request.Method, request.URL, err)
			}
			assertNoUndeclaredNames(t, request, body, operation)
			return
		}
		t.Errorf("GitHub has no operation for %s %s", request.Method, request.URL)
	}
}

// assertNoUndeclaredNames detects misspelled parameters and fields, which the validator and GitHub both ignore.
func assertNoUndeclaredNames(t *testing.T, request *http.Request, body []byte, operation *openapi3.Operation) {
	for name := range request.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			t.Errorf("%s has no parameter %s", operation.OperationID, name)
		}
	}
	for _, field := range rawjson.Members(body) {
		if operation.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties[field.Key] == nil {
			t.Errorf("%s has no field %s", operation.OperationID, field.Key)
		}
	}
}

// buildSampleArguments returns a value for every argument of tool.
func buildSampleArguments(tool []byte) string {
	samples := rawjson.Members([]byte(`{"owner":"acme","repo":"shop","q":"a OR b","query":"a","issue_number":1,
		"pull_number":1,"page":2,"per_page":500,"perPage":5,"since":"2026-01-31T09:00:00Z","labels":["a"],
		"assignees":["b"],"fingerprints":["c"],"milestone":3,"refile":true,"repeat":true,"offset":0}`))
	var arguments rawjson.Object
	for _, property := range rawjson.Members(rawjson.Get(tool, "inputSchema", "properties")) {
		value := []byte(`"x"`)
		if sample := samples.Get(property.Key); sample != nil {
			value = sample
		} else if enum := rawjson.Items(rawjson.Get(property.Value, "enum")); len(enum) > 0 {
			value = enum[len(enum)-1]
		}
		arguments = arguments.Set(property.Key, value)
	}
	return string(arguments.JSON())
}

func TestGitHubRequestsConformToOpenAPIDescription(t *testing.T) {
	descriptionPath := testutil.ToolPath(t, "node/node_modules/@octokit/openapi/generated/api.github.com.json")
	description, err := openapi3.NewLoader().LoadFromFile(descriptionPath)
	if err != nil {
		t.Fatal(err)
	}
	user, github, slack := startFakes(t)
	github.OnRequest = newRequestValidator(t, description)
	runJobTwice(t, user)
	assertOneIssueAndTwoMessages(t, github, slack)

	for _, tool := range rawjson.Items([]byte(user.RunOK("tools", "--with", "github", "--json"))) {
		toolName := getString(tool, "name")
		previousCount := len(github.Requests(""))
		result := user.Run("call", "--with", "github", toolName, "--args", buildSampleArguments(tool))
		if len(github.Requests("")) == previousCount {
			t.Errorf("%s sent no request: %s%s", toolName, result.Stdout, result.Stderr)
		}
	}
}
