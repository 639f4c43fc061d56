package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxErrorBodyBytes is the length at which the body of an error response is truncated.
const maxErrorBodyBytes = 20_000

// maxScriptResponseBytes allows for JSON escapes, which can double the size of a body in the MCP message.
const maxScriptResponseBytes = 32_000_000

// An apiClient executes tool calls as HTTP requests.
type apiClient struct {
	client webapi.Client
	auth   *authenticator
}

func newAPIClient(auth *authenticator) *apiClient {
	httpClient := &http.Client{CheckRedirect: redirectWithoutCredentials}
	return &apiClient{client: webapi.Client{Service: "the API", HTTP: httpClient}, auth: auth}
}

func (c *apiClient) newToolHandler(op *operation) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := c.callOperation(context.WithValue(ctx, credentialsKey{}, op.credentials), op, call)
		if err != nil {
			result = builtin.Text(c.auth.redactMessage(err.Error()))
			result.IsError = true
		}
		return result, nil
	}
}

func (c *apiClient) callOperation(
	ctx context.Context, op *operation, call *mcp.CallToolRequest,
) (*mcp.CallToolResult, error) {
	request, err := op.buildRequest(call.Params.Arguments, c.auth)
	if err != nil {
		return nil, err
	}
	if builtin.ParseCaller(call).IsScript() {
		request.MaxResponseBytes = maxScriptResponseBytes
	}
	isWrite := !op.tool.Annotations.ReadOnlyHint
	if err := c.auth.checkPlainHTTP(ctx, request.URL, op.credentials); err != nil {
		return nil, err
	}
	response, err := c.client.Do(ctx, request)
	switch {
	case errors.Is(err, webapi.ErrNoResponse) && isWrite:
		return nil, fmt.Errorf("%w. The call may have taken effect", err)
	case err != nil:
		return nil, err
	case response.Status >= http.StatusMultipleChoices:
		return nil, c.newStatusError(response)
	case response.Truncated:
		return nil, fmt.Errorf("%s, but the response is larger than %d MB: request a smaller page",
			formatStatus(response), len(response.Body)/1_000_000)
	case len(response.Body) == 0 && isWrite:
		return builtin.Text(c.auth.redactMessage(describeWrite(op, response))), nil
	case len(response.Body) == 0:
		return builtin.Text(c.auth.redactMessage(formatStatus(response))), nil
	}
	result := &mcp.CallToolResult{Content: []mcp.Content{c.convertBody(response, op.tool.Name)}}
	addNote := func(note string) {
		result.Content = append(result.Content, &mcp.TextContent{
			Text: c.auth.redactMessage(note),
			Meta: mcp.Meta{protocol.MetaNote: true},
		})
	}
	if isWrite {
		addNote(describeWrite(op, response))
	}
	if nextPageURL := response.NextPageURL(); nextPageURL != "" {
		addNote("There are more results. The next page is " + nextPageURL)
	}
	return result, nil
}

// describeWrite states that a write succeeded, with the status and the Location header of response.
func describeWrite(op *operation, response *webapi.Response) string {
	if response.Status == http.StatusAccepted {
		return "Done: " + op.tool.Name + " was accepted for processing. " + formatStatus(response)
	}
	return "Done: " + op.tool.Name + " returned " + formatStatus(response)
}

// formatStatus returns the status line of response, followed by its Location and Retry-After headers.
func formatStatus(response *webapi.Response) string {
	var output strings.Builder
	fmt.Fprintf(&output, "HTTP %d %s", response.Status, http.StatusText(response.Status))
	for _, name := range []string{"Location", "Retry-After"} {
		if value := response.Header.Get(name); value != "" {
			fmt.Fprintf(&output, "\n%s: %s", name, value)
		}
	}
	return output.String()
}

func (c *apiClient) newStatusError(response *webapi.Response) error {
	message := formatStatus(response)
	if body, isText := decodeTextBody(response); isText {
		message += "\n" + text.Truncate(c.auth.redactMessage(body), maxErrorBodyBytes)
	}
	if response.Status == http.StatusUnauthorized {
		message += "\nCheck the credential that this server was started with: --auth-env VAR, or --header."
	}
	return errors.New(strings.TrimSpace(message))
}

// convertBody returns the response body as MCP content. JSON is not re-encoded, so numbers keep their precision.
func (c *apiClient) convertBody(response *webapi.Response, toolName string) mcp.Content {
	if body, isText := decodeTextBody(response); isText {
		return &mcp.TextContent{Text: c.auth.redactBody(body)}
	}
	mediaType := normalizeMediaType(response.Header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "image/") {
		return &mcp.ImageContent{MIMEType: mediaType, Data: response.Body}
	}
	resource := &mcp.ResourceContents{URI: "openapi:" + toolName, MIMEType: mediaType, Blob: response.Body}
	return &mcp.EmbeddedResource{Resource: resource}
}

// decodeTextBody converts the response body to UTF-8. isText is false for a binary body.
func decodeTextBody(response *webapi.Response) (decoded string, isText bool) {
	body := response.Body
	mediaType, params, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if charset, err := htmlindex.Get(params["charset"]); err == nil && !utf8.Valid(body) {
		body, _ = charset.NewDecoder().Bytes(body) // decoders replace invalid input instead of failing
	}
	isRasterImage := strings.HasPrefix(mediaType, "image/") && !strings.HasSuffix(mediaType, "+xml")
	return string(body), !isRasterImage && utf8.Valid(body) && bytes.IndexByte(body, 0) < 0
}
