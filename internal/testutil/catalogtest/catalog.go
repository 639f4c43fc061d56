// Package catalogtest serves large catalogues of tools on loopback.
package catalogtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A Server is a name and its tools.
type Server struct {
	Name  string
	Tools []*mcp.Tool
}

// LoadLiveMCPBench returns the 527 tools of LiveMCPBench. It skips the test if PATCHBAY_SHARED is unset.
func LoadLiveMCPBench(t testing.TB) []Server {
	var catalog struct{ Servers []Server }
	data, err := os.ReadFile(testutil.SharedPath(t, "data", "tools", "catalog.json"))
	if err == nil {
		err = json.Unmarshal(data, &catalog)
	}
	if err != nil {
		t.Fatal(err)
	}
	return catalog.Servers
}

// Generate deterministically returns n tools of typical size, named VERB_NOUN, with 40 tools per server.
func Generate(n int) []Server {
	verbs := strings.Fields("create delete export get list search update watch")
	nouns := strings.Fields(`account alert backup branch build calendar channel comment contact dashboard deployment
		document invoice issue job label meeting metric order page payment policy project queue release report secret
		ticket user webhook`)
	random := rand.New(rand.NewPCG(1, 2))
	generateSentence := func(words int) string {
		var out []string
		for range words / 3 {
			out = append(out, verbs[random.IntN(len(verbs))], "the", nouns[random.IntN(len(nouns))])
		}
		return strings.Join(out, " ") + "."
	}
	servers := make([]Server, (n+39)/40)
	for i := range n {
		verb, noun, server := verbs[i%len(verbs)], nouns[i/len(verbs)%len(nouns)], &servers[i/40]
		properties := map[string]any{}
		for _, name := range []string{"id", "owner", "filter", "cursor"} {
			properties[name] = map[string]string{"type": "string", "description": generateSentence(9)}
		}
		server.Name = fmt.Sprint("team", i/40)
		server.Tools = append(server.Tools, &mcp.Tool{
			Name: verb + "_" + noun, Description: verb + " one " + noun + ". " + generateSentence(30),
			InputSchema: map[string]any{"type": "object", "properties": properties, "required": []string{"id"}},
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: verb == "get" || verb == "list", OpenWorldHint: new(false)},
		})
	}
	return servers
}

// GenerateLog returns about size bytes of INFO lines, with line inserted at the given fraction of the length.
func GenerateLog(size int, line string, fraction float64) string {
	var log strings.Builder
	for i := 0; log.Len() < size || line != ""; i++ {
		if line != "" && log.Len() >= int(fraction*float64(size)) {
			log.WriteString(line + "\n")
			line = ""
		}
		fmt.Fprintf(&log, "2030-01-02T10:%02d:%02dZ INFO GET /items/%d 200 in %d ms\n", i/60%60, i%60, i, i%97)
	}
	return log.String()
}

// Serve starts the servers, and returns their URLs by name and a config that lists them all.
// A tool returns responses["SERVER.TOOL"] if that exists, and otherwise echoes its name and arguments.
func Serve(t testing.TB, servers []Server, responses map[string]string) (urls map[string]string, config string) {
	mux := http.NewServeMux()
	listener := httptest.NewServer(mux)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	urls = map[string]string{}
	var entries rawjson.Object
	for i, s := range servers {
		server := mcp.NewServer(&mcp.Implementation{Name: s.Name}, nil)
		for _, tool := range s.Tools {
			server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				text, ok := responses[s.Name+"."+tool.Name]
				if !ok {
					text = fmt.Sprintf("ran %s.%s %s", s.Name, tool.Name, req.Params.Arguments)
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
			})
		}
		path := fmt.Sprint("/", i)
		options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
		mux.Handle(path, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
		urls[s.Name] = listener.URL + path
		entries = entries.Set(s.Name, rawjson.Marshal(map[string]any{"url": urls[s.Name], "required": true}))
	}
	return urls, `{"mcpServers":` + string(entries.JSON()) + `}`
}
