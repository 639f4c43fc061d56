package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

type user struct {
	ID    string `json:"user_id"`
	Name  string `json:"name"`
	Email string `json:"email"`
	City  string `json:"city"`
	Age   int    `json:"age"`
}

func getSampleUsers() []user {
	return []user{
		{"001", "Alice Sample", "alice@example.com", "London", 28},
		{"002", "Bob Sample", "bob@example.com", "Toronto", 35},
		{"003", "张三", "zhangsan@example.com", "北京", 42},
	}
}

type queryUserArgs struct {
	UserID string `json:"user_id" jsonschema:"the user's three-digit id, such as 001"`
}

func queryUser(_ context.Context, args queryUserArgs) (*mcp.CallToolResult, error) {
	var knownIDs []string
	for _, u := range getSampleUsers() {
		if u.ID == args.UserID {
			encoded, err := json.Marshal(u)
			return builtin.Text(string(encoded)), err
		}
		knownIDs = append(knownIDs, u.ID)
	}
	// The error lists the valid values, so that a model can correct its call.
	return nil, fmt.Errorf("no user has the id %q; the known ids are %s", args.UserID, strings.Join(knownIDs, ", "))
}
