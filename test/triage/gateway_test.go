package triage

import (
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A bearerTransport adds its token to each request.
type bearerTransport string

func (token bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

func TestGatewaySuppressesDuplicateMessagesPerToken(t *testing.T) {
	t.Parallel()
	const firstToken, secondToken = "made-up-token-0123456789-first", "made-up-token-0123456789-second"
	user, _, slack := startFakes(t)
	gateway := user.Serve("--config", user.WriteFile("gateway.json", `{"mcpServers":{"slack":{"builtin":"slack"}},`+
		`"tokens":{"first":{"token":"`+firstToken+`"},"second":{"token":"`+secondToken+`"}}}`))
	for _, token := range []bearerTransport{firstToken, secondToken} {
		transport := &mcp.StreamableClientTransport{Endpoint: gateway.URL, HTTPClient: &http.Client{Transport: token}}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, expected := range []string{"the message is posted", "not sent again"} {
			result := testutil.CallOK(t, session, "slack_post_message", args{"channel_id": "#ops", "text": "x"})
			testutil.AssertContains(t, result, expected)
		}
		_ = session.Close()
	}
	if messages := slack.Messages(); len(messages) != 2 {
		t.Errorf("posted %q, expected one message for each token", messages)
	}
}
