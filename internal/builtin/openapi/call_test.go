package openapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// apiKey is the value of the environment variable KEY.
const apiKey = "made-up/key"

func newOptions(args ...string) builtin.Options {
	env := map[string]string{"KEY": apiKey}
	return builtin.Options{Args: args, Dir: "testdata", Getenv: func(name string) string { return env[name] }}
}

func startServer(t *testing.T, args ...string) *mcp.ClientSession {
	t.Helper()
	server, err := New(t.Context(), newOptions(args...))
	if err != nil {
		t.Fatal(err)
	}
	return testutil.Connect(t, server)
}

// startAPI starts an HTTP server and returns its URL.
func startAPI(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// startUnusedAPI starts an HTTP server that fails the test on any request, and returns its URL.
func startUnusedAPI(t *testing.T) string {
	return startAPI(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected request for %s", r.URL) })
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	_, _ = w.Write(dump)
}

func assertResultContains(t *testing.T, session *mcp.ClientSession, tool, arguments string, expected ...string) {
	t.Helper()
	testutil.AssertContains(t, testutil.CallOK(t, session, tool, arguments), expected...)
}

func TestCallEncodesArgumentsForTheirLocations(t *testing.T) {
	session := startServer(t, "shop.yaml", "--base-url", startAPI(t, echoRequest)+"/api/")
	assertResultContains(t, session, "getUser",
		`{"id":"a/b?c#d 张","id_query":9223372036854775807,"X-Trace":"t 1","theme":"x; admin=1","size":null}`,
		"GET /api/users/a%2Fb%3Fc%23d%20%E5%BC%A0?id=9223372036854775807 HTTP",
		"X-Trace: t 1", "Cookie: theme=x%3B%20admin%3D1")
	assertResultContains(t, session, "users_replace", `{"id":1,"body":{"z":9007199254740993,"name":null}}`,
		"PUT /api/users/1 ", "Content-Type: application/json", `{"z":9007199254740993,"name":null}`)
	assertResultContains(t, session, "post_order_notes", `{"order":"a/b","body":"你好"}`,
		"POST /api/%E8%AE%A2%E5%8D%95/a%2Fb/notes ", "Content-Type: text/plain", "\r\n\r\n你好")
	assertResultContains(t, session, "login", `{"body":{"user":"a&b=c","role":[1,2],"meta":{"k":{"n":1}}}}`,
		"user=a%26b%3Dc&role=1&role=2&meta%5Bk%5D%5Bn%5D=1")
}

func TestCallWithInvalidArgumentsSendsNoRequest(t *testing.T) {
	session := startServer(t, "shop.yaml", "--base-url", startUnusedAPI(t))
	for arguments, expected := range map[string]string{
		`{}`:                                 "requires: id",
		`{"id":""}`:                          "change the path",
		`{"id":".."}`:                        "change the path",
		`{"id":"a/../../admin"}`:             "change the path",
		`{"id":1,"Host":"x"}`:                "no argument",
		`{"id":1,"X-Trace":"a\r\nAdmin: 1"}`: "line break",
	} {
		testutil.CallFails(t, session, "getUser", arguments, expected)
	}
}

func TestBuildURLPreservesHostAndPathStructureForAnyValue(t *testing.T) {
	serverURL := &url.URL{Scheme: "http", Host: "127.0.0.1:1"}
	fragment := rapid.SampledFrom([]string{"/", ".", "%", "2e", "2F", "?", "#", "@", `\`, ";", " ", "{id}", "张", "x"})
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(fragment, 1, 8).Draw(t, "value"), "")
		builder := requestBuilder{pathValues: map[string]string{}}
		_ = builder.addParameter(&parameter{name: "id", location: "path"}, rawjson.Quote(value))
		rawURL, err := builder.buildURL(serverURL, "/a/{id}/b")
		if err != nil {
			return
		}
		actual, _ := url.Parse(rawURL)
		if actual.Host != serverURL.Host || actual.Path != "/a/"+value+"/b" ||
			strings.Count(actual.EscapedPath(), "/") != 3 {
			t.Fatalf("%q produced %s", value, rawURL)
		}
	})
}

func TestStylesSerializeScalarsArraysAndObjects(t *testing.T) {
	values := []string{`"a b"`, `["a","b,c"]`, `{"R":1,"G":2}`}
	for fields, expected := range map[string]string{
		`"in":"path"`:                                 "a%20b | a,b%2Cc | R,1,G,2",
		`"in":"path","explode":true`:                  "a%20b | a,b%2Cc | R=1,G=2",
		`"in":"path","style":"label"`:                 ".a%20b | .a,b%2Cc | .R,1,G,2",
		`"in":"path","style":"label","explode":true`:  ".a%20b | .a.b%2Cc | .R=1.G=2",
		`"in":"path","style":"matrix"`:                ";c=a%20b | ;c=a,b%2Cc | ;c=R,1,G,2",
		`"in":"path","style":"matrix","explode":true`: ";c=a%20b | ;c=a;c=b%2Cc | ;R=1;G=2",
		`"in":"query"`:                                "c=a%20b | c=a&c=b%2Cc | R=1&G=2",
		`"in":"query","explode":false`:                "c=a%20b | c=a,b%2Cc | c=R,1,G,2",
		`"in":"query","allowReserved":true`:           "c=a%20b | c=a&c=b,c | R=1&G=2",
		`"in":"query","style":"spaceDelimited"`:       "c=a%20b | c=a%20b%2Cc | c=R%201%20G%202",
		`"in":"query","style":"pipeDelimited"`:        "c=a%20b | c=a%7Cb%2Cc | c=R%7C1%7CG%7C2",
		`"in":"query","style":"deepObject"`:           "c=a%20b | c%5B%5D=a&c%5B%5D=b%2Cc | c%5BR%5D=1&c%5BG%5D=2",

		`"in":"query","content":{"application/json":{}}`: "c=%22a%20b%22 | c=%5B%22a%22%2C%22b%2Cc%22%5D | " +
			"c=%7B%22R%22%3A1%2C%22G%22%3A2%7D",
	} {
		definition := &node{raw: []byte("{" + fields + "}")}
		param := &parameter{name: "c", location: definition.getLocation()}
		param.style, _ = parseStyle(definition, param.location, false)
		var encoded []string
		for _, value := range values {
			builder := requestBuilder{pathValues: map[string]string{}}
			_ = builder.addParameter(param, []byte(value))
			encoded = append(encoded, builder.pathValues["c"]+joinPairs(builder.query, "&"))
		}
		if actual := strings.Join(encoded, " | "); actual != expected {
			t.Errorf("%s\n     got %s\nexpected %s", fields, actual, expected)
		}
	}
}

func TestSwaggerDescriptionWithoutHostUsesItsOwnOrigin(t *testing.T) {
	apiURL := startAPI(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/docs" {
			http.ServeFile(w, r, "testdata/swagger.json")
			return
		}
		echoRequest(w, r)
	})
	session := startServer(t, apiURL+"/docs")
	assertResultContains(t, session, "findPets", `{"tags":["a","b"],"ids":[1,2],"kinds":["x","y"]}`,
		"GET /v2/pets?tags=a,b&ids=1&ids=2&kinds=x%7Cy ")
	assertResultContains(t, session, "addPet", `{"body":{"name":"Rex"}}`, "application/json", `{"name":"Rex"}`)
	assertResultContains(t, session, "upload", `{"id":1,"body":{"note":"n","paper":"text"}}`,
		"multipart/form-data; boundary=", `name="note"`+"\r\n\r\nn\r\n", `filename="paper"`, "\r\n\r\ntext\r\n")
	testutil.CallFails(t, startServer(t, "swagger.json"), "findPets", `{}`, "--base-url")
}

func TestCallConvertsEachResponseType(t *testing.T) {
	apiURL := startAPI(t, func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/users/") {
		case "denied":
			http.Error(w, "bad key "+apiKey, http.StatusUnauthorized)
		case "empty":
			w.WriteHeader(http.StatusNoContent)
		case "gbk":
			w.Header().Set("Content-Type", "application/json;charset=GBK")
			fmt.Fprint(w, "\"\xd5\xc5\"")
		case "paged":
			w.Header().Set("Link", `</users?page=1>; rel="prev", </users?page=3>; rel="next"`)
			fmt.Fprint(w, `[9007199254740993]`)
		case "image":
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n")
		case "oversized":
			_, _ = w.Write(make([]byte, 17_000_000))
		}
	})
	session := startServer(t, "shop.yaml", "--auth-env", "KEY", "--base-url", apiURL)
	testutil.CallFails(t, session, "getUser", `{"id":"denied"}`, "HTTP 401", "bad key [REDACTED]", "--auth-env")
	testutil.CallFails(t, session, "getUser", `{"id":"oversized"}`, "larger than 16 MB")
	assertResultContains(t, session, "getUser", `{"id":"empty"}`, "HTTP 204")
	assertResultContains(t, session, "getUser", `{"id":"gbk"}`, `"张"`)
	assertResultContains(t, session, "getUser", `{"id":"paged"}`, "[9007199254740993]", "/users?page=3")
	params := &mcp.CallToolParams{Name: "getUser", Arguments: map[string]any{"id": "image"}}
	result, err := session.CallTool(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	if image, ok := result.Content[0].(*mcp.ImageContent); !ok || image.MIMEType != "image/png" {
		t.Errorf("got %#v, expected a PNG image", result.Content[0])
	}
}

func TestWriteResultStatesCompletion(t *testing.T) {
	session := startServer(t, "shop.yaml", "--base-url", startAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/users/7")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"id":7}`)
	}))
	assertResultContains(t, session, "login", `{}`, `{"id":7}`,
		"Done: login returned HTTP 201 Created\nLocation: /users/7")
	testutil.AssertNotContains(t, testutil.CallOK(t, session, "getUser", `{"id":1}`), "Done")
}
