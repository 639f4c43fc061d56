package openapi

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const notesDescription = `openapi: 3.2.0
paths:
  /notes:
    post:
      operationId: addNote
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {title: {type: string}, tags: {type: array}}}
    get:
      operationId: listNotes
      parameters:
        - {name: ids, in: query, schema: {type: array, items: {type: string}}}
        - {name: "sent<", in: query, schema: {type: string}}
        - {name: "sent>", in: query, schema: {type: string}}
        - {name: "page[size]", in: query, schema: {type: integer}}
        - {name: page_size, in: query, schema: {type: integer}}
        - {name: 名称, in: query, schema: {type: string}}
    query:
      operationId: findNotes
      parameters:
        - name: filter
          in: querystring
          content: {application/x-www-form-urlencoded: {schema: {type: object}}}
    additionalOperations:
      PURGE: {operationId: purgeNotes}
      "NOT VALID": {}
`

func startNotesServer(t *testing.T) *mcp.ClientSession {
	return startServer(t, writeDescription(t, notesDescription), "--base-url", startAPI(t, echoRequest))
}

func TestCallParsesJSONTextWhereSchemaRequiresObjectOrArray(t *testing.T) {
	session := startNotesServer(t)
	assertResultContains(t, session, "addNote", `{"body":"{\"title\":\"[1]\",\"tags\":\"[9007199254740993]\"}"}`,
		"\r\n\r\n"+`{"title":"[1]","tags":[9007199254740993]}`)
	assertResultContains(t, session, "listNotes", `{"ids":"[\"a\",\"b\"]"}`, "/notes?ids=a&ids=b ")
}

func TestArgumentNamesAreValidAndMappedBack(t *testing.T) {
	schema := getRawSchema(t, writeDescription(t, notesDescription), "listNotes")
	testutil.AssertContains(t, schema, `"sent_lt":`, `"sent_gt":`, `"page_size":`, `"page_size_query":`, `"parameter":`,
		"名称")
	session := startNotesServer(t)
	assertResultContains(t, session, "listNotes", `{"sent_lt":"a","page_size_query":1,"page_size":2,"parameter":"b"}`,
		"/notes?sent%3C=a&page%5Bsize%5D=1&page_size=2&%E5%90%8D%E7%A7%B0=b ")
	assertResultContains(t, session, "listNotes", `{"page[size]":1}`, "/notes?page%5Bsize%5D=1 ")
}

func TestQueryAndAdditionalOperationsBecomeTools(t *testing.T) {
	assertToolNames(t, "addNote* findNotes listNotes purgeNotes*", writeDescription(t, notesDescription))
	session := startNotesServer(t)
	assertResultContains(t, session, "findNotes", `{"filter":{"a":1,"b":"x y"}}`, "QUERY /notes?a=1&b=x%20y ")
	assertResultContains(t, session, "purgeNotes", `{}`, "PURGE /notes ")
	testutil.AssertContains(t, session.InitializeResult().Instructions, "NOT VALID /notes: invalid method")
}

func TestAuthEnvSuppliesRequiredTokenParameter(t *testing.T) {
	path := writeDescription(t, `swagger: "2.0"
securityDefinitions: {chat: {type: oauth2}}
security: [{chat: []}]
paths:
  /header: {post: {parameters: [{name: token, in: header, required: true, type: string}]}}
  /query: {post: {parameters: [{name: token, in: query, required: true, type: string}]}}
  /form: {post: {parameters: [{name: token, in: formData, required: true, type: string}]}}
`)
	var lastRequest requestRecorder
	apiURL := startAPI(t, lastRequest.record)
	session := startServer(t, path, "--base-url", apiURL, "--auth-env", "KEY")
	for _, testCase := range []struct{ tool, arguments, expected string }{
		{"post_header", `{}`, "Token: " + apiKey},
		{"post_query", `{}`, "/query?token=made-up%2Fkey "},
		{"post_query", `{"token":"other"}`, "/query?token=other "},
		{"post_form", `{}`, "\r\n\r\ntoken=made-up%2Fkey"},
	} {
		testutil.CallOK(t, session, testCase.tool, testCase.arguments)
		testutil.AssertContains(t, lastRequest.take(), testCase.expected, "Authorization: Bearer "+apiKey)
	}
	testutil.CallFails(t, startServer(t, path, "--base-url", apiURL), "post_header", `{}`, "requires: token")
}

func TestSuccessfulResponseIsRedactedButKeepsOtherHeaderValues(t *testing.T) {
	apiURL := startAPI(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"self":%q,"escaped":"made-up\/key","tenant":%q}`, r.URL, r.Header.Get("X-Tenant"))
	})
	session := startServer(t, "shop.yaml", "--base-url", apiURL,
		"--auth-env", "query=KEY", "--header", "X-Tenant: acme-corporation")
	assertResultContains(t, session, "login", `{}`,
		`"self":"/login?api_key=[redacted:KEY]"`, `"escaped":"[redacted:KEY]"`, `"acme-corporation"`)
}

func TestScriptCallerHasHigherResponseLimit(t *testing.T) {
	apiURL := startAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(bytes.Repeat([]byte("a"), webapi.MaxResponseBytes+1))
	})
	user := testutil.NewUser(t)
	server := "api=openapi '" + writeDescription(t, notesDescription) + "' --base-url " + apiURL
	script := user.WriteFile("read.js", "return (await tools.api.listNotes({})).length")
	testutil.AssertContains(t, user.RunOK("script", "--with", server, script), fmt.Sprint(webapi.MaxResponseBytes+1))
}

func TestNotesStayOutOfStdoutAndScriptValues(t *testing.T) {
	const body = `[{"id":9007199254740993}]`
	apiURL := startAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `</notes?page=2>; rel="next"`)
		fmt.Fprint(w, body)
	})
	user := testutil.NewUser(t)
	server := "api=openapi '" + writeDescription(t, notesDescription) + "' --base-url " + apiURL
	for tool, note := range map[string]string{"listNotes": "/notes?page=2", "addNote": "Done: addNote"} {
		result := user.Run("call", "--with", server, tool)
		if strings.TrimSpace(result.Stdout) != body {
			t.Errorf("%s printed %q, expected only the body", tool, result.Stdout)
		}
		testutil.AssertContains(t, result.Stderr, note)
	}
	script := user.WriteFile("read.js", "return `id ${(await tools.api.listNotes({}))[0].id}`")
	testutil.AssertContains(t, user.RunOK("script", "--with", server, script), "id 9007199254740993")
}
