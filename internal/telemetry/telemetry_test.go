package telemetry_test

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	metricspb "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// A collector decodes OTLP requests with the official message types.
type collector struct {
	mu      sync.Mutex
	traces  tracepb.TracesData
	metrics metricspb.MetricsData
	raw     string
}

func startCollector(t *testing.T, user *testutil.User) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var reader io.Reader = r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			reader, _ = gzip.NewReader(r.Body)
		}
		body, _ := io.ReadAll(reader)
		unmarshal := proto.Unmarshal
		if r.Header.Get("Content-Type") == "application/json" {
			unmarshal = protojson.Unmarshal
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		collected := map[string]proto.Message{"/v1/traces": &c.traces, "/v1/metrics": &c.metrics}[r.URL.Path]
		request := collected.ProtoReflect().New().Interface()
		if err := unmarshal(body, request); err != nil || r.Header.Get("X-Tenant") != "a b" {
			t.Errorf("%s: %v, with the headers %v", r.URL.Path, err, r.Header)
		}
		proto.Merge(collected, request)
		c.raw += string(body)
	}))
	t.Cleanup(server.Close)
	user.Env = append(user.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-tenant=a%20b")
	return c
}

func (c *collector) findSpan(t *testing.T, name string, kind tracepb.Span_SpanKind) *tracepb.Span {
	t.Helper()
	for _, resource := range c.traces.ResourceSpans {
		for _, span := range resource.ScopeSpans[0].Spans {
			if span.Name == name && span.Kind == kind && span.EndTimeUnixNano >= span.StartTimeUnixNano {
				return span
			}
		}
	}
	t.Fatalf("no %v span %q in %v", kind, name, &c.traces)
	return nil
}

func formatAttributes(span *tracepb.Span) (text string) {
	for _, pair := range span.Attributes {
		value := pair.Value.GetStringValue()
		if value == "" {
			value = fmt.Sprint(pair.Value.GetIntValue())
		}
		text += pair.Key + "=" + value + " "
	}
	return text
}

// summarizeMetrics returns "NAME=VALUE" for the first point of each metric. The value of a histogram is its count.
func (c *collector) summarizeMetrics() (text string) {
	for _, metric := range c.metrics.ResourceMetrics[0].ScopeMetrics[0].Metrics {
		if points := metric.GetHistogram().GetDataPoints(); points == nil {
			text += fmt.Sprint(metric.Name, "=", metric.GetSum().DataPoints[0].GetAsInt(), " ")
		} else if len(points[0].BucketCounts) == len(points[0].ExplicitBounds)+1 && points[0].GetSum() > 0 {
			text += fmt.Sprint(metric.Name, "=", points[0].Count, " ")
		}
	}
	return text
}

// callThroughGateway sends one tools/call on stdio, in a trace, and returns the gateway's output.
func callThroughGateway(t *testing.T, user *testutil.User, tool string) testutil.Result {
	cmd := user.Command("serve", "--with", testutil.NewFaultyServer(t, "ok").With("u"))
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + tool + `",` +
		`"arguments":{"city":"北京","key":"made-up-credential"},` +
		`"_meta":{"traceparent":"00-` + traceID + `-` + parentID + `-01"}}}`)
	return user.RunCommand(cmd)
}

func TestGatewayLinksClientGatewayAndServerSpans(t *testing.T) {
	user := testutil.NewUser(t)
	c := startCollector(t, user)
	user.Env = append(user.Env, "OTEL_SERVICE_NAME=team-gateway", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
	output := callThroughGateway(t, user, "raw").Stdout
	server := c.findSpan(t, "tools/call raw", tracepb.Span_SPAN_KIND_SERVER)
	client := c.findSpan(t, "tools/call raw", tracepb.Span_SPAN_KIND_CLIENT)
	if hex.EncodeToString(server.ParentSpanId) != parentID || string(client.ParentSpanId) != string(server.SpanId) {
		t.Errorf("the spans are not nested: %v", &c.traces)
	}
	testutil.AssertContains(t, output, fmt.Sprintf("00-%s-%x-01", traceID, client.SpanId))
	testutil.AssertContains(t, formatAttributes(server),
		"mcp.method.name=tools/call", "gen_ai.tool.name=raw", "jsonrpc.request.id=7", "network.transport=pipe")
	testutil.AssertContains(t, c.summarizeMetrics(), "mcp.server.operation.duration=1",
		"mcp.client.operation.duration=1")
	testutil.AssertContains(t, c.raw, "team-gateway")
	testutil.AssertNotContains(t, c.raw, "北京")
}

func TestJSONExportCapturesRedactedContentOnRequest(t *testing.T) {
	user := testutil.NewUser(t)
	c := startCollector(t, user)
	user.Env = append(user.Env, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "SERVICE_TOKEN=made-up-credential",
		"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	callThroughGateway(t, user, "fail")
	span := c.findSpan(t, "tools/call fail", tracepb.Span_SPAN_KIND_SERVER)
	testutil.AssertContains(t, formatAttributes(span)+span.Status.GetCode().String(),
		`gen_ai.tool.call.arguments={"city":"北京"`, "error.type=-32001", "rpc.status_code=-32001", "STATUS_CODE_ERROR")
	testutil.AssertContains(t, c.raw, `"traceId":"`+traceID+`"`)
	testutil.AssertContains(t, c.summarizeMetrics(), "mcp.server.operation.duration=1")
	testutil.AssertNotContains(t, c.raw, "made-up-credential")
}

func TestRunExportsAgentModelAndToolSpans(t *testing.T) {
	user := testutil.NewUser(t)
	c := startCollector(t, user)
	call := modeltest.CallTurn("demo__add", `{"a":17,"b":25}`)
	call.Usage = llm.Usage{Input: 100, Output: 7}
	model := modeltest.NewServer(t, call,
		modeltest.Turn{Text: "private answer", Usage: llm.Usage{Input: 120, Output: 3}})
	user.RunOK(model.Flags("run", "--with", "demo", "private question")...)
	agent := c.findSpan(t, "invoke_agent patchbay", tracepb.Span_SPAN_KIND_INTERNAL)
	chat := c.findSpan(t, "chat test", tracepb.Span_SPAN_KIND_CLIENT)
	tool := c.findSpan(t, "tools/call add", tracepb.Span_SPAN_KIND_CLIENT)
	if string(chat.ParentSpanId) != string(agent.SpanId) || string(tool.ParentSpanId) != string(agent.SpanId) {
		t.Errorf("the spans are not nested: %v", &c.traces)
	}
	testutil.AssertContains(t, formatAttributes(chat), "gen_ai.provider.name=compat", "gen_ai.usage.input_tokens=100")
	testutil.AssertContains(t, c.summarizeMetrics(), "gen_ai.client.inference.usage.input_tokens=220")
	testutil.AssertNotContains(t, c.raw, "private")
}

func TestUnusableSettingsDoNotAffectCalls(t *testing.T) {
	for setting, warning := range map[string]string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "OpenTelemetry is disabled", "OTEL_SERVICE_NAME=x": "connection refused",
		"OTEL_SDK_DISABLED=true": "",
	} {
		user := testutil.NewUser(t)
		user.Env = append(user.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+testutil.FreeAddr(t), setting)
		result := callThroughGateway(t, user, "add")
		if !gjson.Get(result.Stdout, "result").Exists() || !strings.Contains(result.Stderr, warning) ||
			warning == "" && result.Stderr != "" {
			t.Errorf("%s: %+v", setting, result)
		}
	}
}
