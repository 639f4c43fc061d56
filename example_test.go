package patchbay_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/llm"
)

// newNotesServer returns an MCP server in this process. An external server has a Command or a URL instead.
func newNotesServer() hub.Server {
	type note struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "save"},
		func(_ context.Context, _ *mcp.CallToolRequest, n note) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Saved: " + n.Text}}}, nil, nil
		})
	return hub.Server{Name: "notes", Open: func(ctx context.Context) (io.ReadWriteCloser, error) {
		clientConn, serverConn := net.Pipe()
		_, err := server.Connect(ctx, &mcp.IOTransport{Reader: serverConn, Writer: serverConn}, nil)
		return clientConn, err
	}}
}

// fakeModel replaces a real model, such as that of openai.NewChat. It saves the prompt, and answers with the result.
type fakeModel struct{}

func (fakeModel) Info() llm.Info { return llm.Info{Name: "clerk"} }

func (fakeModel) Generate(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	reply := llm.Message{Role: llm.RoleAssistant, Text: last.Text}
	if last.Role == llm.RoleUser {
		reply.Text, reply.Calls = "", []llm.Call{{ID: "1", Name: "notes__save",
			Arguments: fmt.Sprintf(`{"text":%q}`, last.Text)}}
	}
	return &llm.Reply{Message: reply, Stop: llm.StopEnd}, nil
}

// Run cannot prompt for approval, so a rule allows the write.
func ExampleHost_Run() {
	servers, err := hub.New([]hub.Server{newNotesServer()}, &hub.Options{Rules: []hub.Rule{{Allow: "notes.save"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer servers.Close()

	fmt.Println(patchbay.New(servers, fakeModel{}, nil).Run(context.Background(), "buy tea"))
	// Output: Saved: buy tea <nil>
}

func ExampleConversation_Send() {
	servers, err := hub.New([]hub.Server{newNotesServer()}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer servers.Close()
	conversation := patchbay.New(servers, fakeModel{}, nil).Start()
	defer conversation.Close()

	callbacks := patchbay.Callbacks{Approve: func(_ context.Context, a patchbay.Approval) (patchbay.Consent, error) {
		fmt.Printf("Allow %s.%s %s?\n", a.Server, a.Tool, a.Arguments)
		return patchbay.ForConversation, nil
	}}
	for _, prompt := range []string{"buy tea", "call Li"} {
		fmt.Println(conversation.Send(context.Background(), callbacks, llm.Message{Role: llm.RoleUser, Text: prompt}))
	}
	// Output:
	// Allow notes.save {"text":"buy tea"}?
	// Saved: buy tea <nil>
	// Saved: call Li <nil>
}
