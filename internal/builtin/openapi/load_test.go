package openapi

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func writeFile(t *testing.T, directory, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(directory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writeDescription(t *testing.T, content string) (path string) {
	t.Helper()
	return writeFile(t, t.TempDir(), "api", content)
}

// assertToolNames starts a server with args and checks its tool names. A "*" marks a tool that is not read-only.
func assertToolNames(t *testing.T, expected string, args ...string) {
	t.Helper()
	var names []string
	for _, tool := range testutil.ListTools(t, startServer(t, args...)) {
		name := tool.Name
		if !tool.Annotations.ReadOnlyHint {
			name += "*"
		}
		names = append(names, name)
	}
	if actual := strings.Join(names, " "); actual != expected {
		t.Errorf("%q: got tools %q, expected %q", args, actual, expected)
	}
}

// getRawSchema returns the input schema of one operation, without the number rounding of a client's decoder.
func getRawSchema(t *testing.T, descriptionPath, toolName string) string {
	t.Helper()
	config, _ := parseFlags(newOptions(descriptionPath))
	root, err := loadDescription(t.Context(), config, newOptions())
	if err != nil {
		t.Fatal(err)
	}
	specs, _ := listOperations(root)
	specs, _ = operationFilter{patterns: []string{toolName}}.apply(specs)
	op, err := buildOperation(specs[0], config, maxSchemaBytesPerTool)
	if err != nil {
		t.Fatal(err)
	}
	return string(rawjson.Marshal(op.tool.InputSchema))
}

// buildDescription returns a description with two operations: "valid", and "op", whose body schema is reference.
// extraMembers is appended to the root object.
func buildDescription(reference, extraMembers string) string {
	return `{"openapi":"3.1.0","paths":{"/a":{"get":{"operationId":"valid"},"post":{"operationId":"op",` +
		`"requestBody":{"content":{"application/json":{"schema":{"$ref":"` + reference + `"}}}}}}}` + extraMembers + "}"
}

func TestNewOffersFilteredOperationsWithUniqueNames(t *testing.T) {
	for flags, expected := range map[string]string{
		"":                                  "getUser login* post_order_notes* users_replace*",
		"--read-only":                       "getUser",
		"--tag Users --operation log*":      "getUser login* users_replace*",
		"--operation users/replace,getUser": "getUser users_replace*",
	} {
		assertToolNames(t, expected, strings.Fields("shop.yaml "+flags)...)
	}
	instructions := startServer(t, "shop.yaml").InitializeResult().Instructions
	testutil.AssertContains(t, instructions, "Skipped broken (GET /broken)", "target not found")

	assertToolNames(t, "a_b a_b_2 a_b_3*", writeDescription(t,
		"openapi: 3.1.0\npaths:\n  /a: {get: {operationId: a/b}, head: {operationId: a_b}, put: {operationId: a_b}}"))
}

func TestInputSchemaIsInlinedJSONSchema(t *testing.T) {
	testutil.AssertContains(t, getRawSchema(t, "shop.yaml", "getUser"),
		`"id":{"type":"string","examples":["001"],"description":"用户编号"}`,
		`"maximum":9223372036854775807`, `"size":{"type":"integer"}`)
	testutil.AssertContains(t, getRawSchema(t, "shop.yaml", "users_replace"),
		`"body":{"type":"object","required":["name"],"properties":{`+
			`"name":{"type":["string","null"]},"age":{"type":"integer","exclusiveMinimum":0},"$ref":{"type":"string"},`+
			`"boss":{"type":"object","description":"Same schema as the enclosing User."}}}`,
		`"required":["id","body"]`)
	testutil.AssertContains(t, getRawSchema(t, "swagger.json", "upload"),
		`"properties":{"note":{"type":"string"},"paper":{"type":"string"}},"required":["paper"]`)
}

func TestInputSchemaSizeIsBoundedForExponentialReferences(t *testing.T) {
	var schemas strings.Builder
	for i := range 200 {
		reference := fmt.Sprintf(`{"$ref":"#/s%d"}`, (i+1)%200)
		fmt.Fprintf(&schemas, `,"s%d":{"type":"object","properties":{"a":%s,"b":%[2]s,"c":{"oneOf":[%[2]s,%[2]s]}}}`,
			i, reference)
	}
	schema := getRawSchema(t, writeDescription(t, buildDescription("#/s0", schemas.String())), "op")
	if len(schema) > 2*maxSchemaBytesPerTool {
		t.Errorf("the schema has %d bytes", len(schema))
	}
	testutil.AssertContains(t, schema, `"properties":{"a":{"type":"object","properties"`, "omitted for size")
	testutil.AssertNotContains(t, schema, "$ref", "oneOf")
}

func TestReferencesAreRestrictedToDescriptionDirectory(t *testing.T) {
	directory := t.TempDir()
	outsidePath := writeFile(t, directory, "api-private/secret.json", `{"description":"secret"}`)
	writeFile(t, directory, "api/parts/a b.yaml", "A: {$ref: '../b.json'}")
	writeFile(t, directory, "api/b.json", `{"description":"sibling"}`)
	writeFile(t, directory, "api/.env", "description: secret")
	if err := os.Symlink(outsidePath, filepath.Join(directory, "api", "link.json")); err != nil {
		t.Skip(err)
	}
	path := writeFile(t, directory, "api/api.json", buildDescription("parts/a%20b.yaml#/A", ""))
	testutil.AssertContains(t, getRawSchema(t, path, "op"), "sibling")
	for _, reference := range []string{
		"../api-private/secret.json", "%2e%2e/api-private/secret.json",
		filepath.ToSlash(outsidePath), "file://" + filepath.ToSlash(outsidePath),
		"link.json", ".env", "parts", startUnusedAPI(t),
	} {
		t.Run(reference, func(t *testing.T) {
			assertToolNames(t, "valid", writeFile(t, directory, "api/api.json", buildDescription(reference, "")))
		})
	}
}

func TestReferencesAreRestrictedToDescriptionOrigin(t *testing.T) {
	otherOrigin := startUnusedAPI(t)
	origin := startAPI(t, func(w http.ResponseWriter, r *http.Request) {
		testutil.AssertNotContains(t, r.Header.Get("X-Key"), apiKey)
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, otherOrigin, http.StatusFound)
		case "/part":
			fmt.Fprint(w, "type: object")
		default:
			fmt.Fprint(w, buildDescription(r.FormValue("ref"), ""))
		}
	})
	fileURL := "file://" + filepath.ToSlash(writeDescription(t, "{}"))
	for reference, expected := range map[string]string{
		"part": "op* valid", "redirect": "valid", otherOrigin: "valid", fileURL: "valid",
	} {
		assertToolNames(t, expected, origin+"/api?ref="+reference, "--header", "X-Key: ${KEY}")
	}
}

func TestNewAcceptsBOMCommentsAndCRLF(t *testing.T) {
	for _, content := range []string{
		"\ufeff" + buildDescription("#/s", `,"s":{}`),
		"// the shop\r\n" + buildDescription("#/s", `,"s":{},`),
		"# the shop\r\nswagger: 2.0\r\npaths:\r\n  /a:\r\n    get: {operationId: valid}\r\n    post: " +
			"{operationId: op}\r\n",
	} {
		assertToolNames(t, "op* valid", writeFile(t, t.TempDir(), "描述 1.txt", content))
	}
}

func assertNewFails(t *testing.T, expected string, args ...string) {
	t.Helper()
	if _, err := New(t.Context(), newOptions(args...)); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("%q: got error %v, expected one that contains %q", args, err, expected)
	}
}

func TestNewReportsCauseOfInvalidDescription(t *testing.T) {
	exponentialAliases := "a0: &a0 [x, x]\n"
	for i := range 40 {
		exponentialAliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	deeplyNested := `{"a":` + strings.Repeat("[", 5000)
	for content, expected := range map[string]string{
		"":                 "empty",
		"name: x":          "OpenAPI 3 or Swagger 2",
		"<!doctype html>":  "web page",
		"{\n\"a\": }":      "line 2",
		"a: \xd5\xc5":      "UTF-8",
		"openapi: 3.1.0":   "no operation",
		exponentialAliases: "aliases",
		deeplyNested:       "nested",
	} {
		assertNewFails(t, expected, writeDescription(t, content))
	}
}

func TestNewReportsCauseOfInvalidFlags(t *testing.T) {
	for args, expected := range map[string]string{
		"":                                 "expected one description",
		"missing.yaml":                     "missing.yaml",
		"shop.yaml --tag x":                "tags are: users",
		"shop.yaml --operation x":          "matches no operation",
		"shop.yaml --base-url localhost:1": "--base-url",
		"shop.yaml --header x":             "Name: value",
		"shop.yaml --auth-env sk-1":        "not its value",
		"shop.yaml --auth-env x=KEY":       `"key" "password" "query"`,
	} {
		assertNewFails(t, expected, strings.Fields(args)...)
	}
}

func FuzzDescription(f *testing.F) {
	for _, name := range []string{"shop.yaml", "swagger.json"} {
		data, _ := os.ReadFile(filepath.Join("testdata", name))
		f.Add(string(data))
	}
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		// The SDK panics on a schema that is not valid JSON.
		server, err := New(t.Context(), newOptions(writeFile(t, directory, "api", content)))
		if (server == nil) == (err == nil) {
			t.Errorf("got server %v and error %v, expected exactly one", server, err)
		}
	})
}

func TestNewToleratesCommonMistakesAndReportsSkippedOperations(t *testing.T) {
	path := writeDescription(t, `openapi: 3.0.3
paths:
  /users:
    GET:
      operationId: list
      parameters:
        - {name: n, in: query, required: yes, schema: {type: int, minimum: .5, maximum: 1_000}}
        - {name: s, in: query, schema: {type: String, maxLength: "3"}}
        - {name: r, in: query, schema: {type: ref}}
  /users:
    post: {operationId: add}
    put: invalid
    patch:
      parameters:
        - $ref: #/components/parameters/n
`)
	assertToolNames(t, "add* list", path)
	instructions := startServer(t, path).InitializeResult().Instructions
	testutil.AssertContains(t, instructions, "PUT /users: the operation is not an object", "put quotes around")
	testutil.AssertContains(t, getRawSchema(t, path, "list"),
		`"n":{"type":"integer","minimum":0.5,"maximum":1000},`+
			`"s":{"type":"string","maxLength":3},"r":{}},"required":["n"]`)
}

func TestNumberOutOfFloatRangeAffectsOnlyItsOperation(t *testing.T) {
	for keyword, expected := range map[string]string{"maximum": "op* valid", "default": "valid"} {
		assertToolNames(t, expected, writeDescription(t, buildDescription("#/s", `,"s":{"`+keyword+`":1e999}`)))
	}
}
