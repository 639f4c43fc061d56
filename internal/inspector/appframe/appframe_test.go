package appframe_test

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/fstest"

	"github.com/patchbay-mcp/patchbay/internal/inspector/appframe"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func parseView(csp string) (appframe.View, error) {
	const result = `{"contents":[{"mimeType":"text/html;profile=mcp-app","blob":"PHA+","_meta":{"ui":{"csp":%s}}}]}`
	return appframe.ParseView(fmt.Appendf(nil, result, csp))
}

func TestProxyPolicyAllowsOnlyDeclaredDomains(t *testing.T) {
	server := &appframe.Server{IP: net.IPv4(127, 0, 0, 1), Files: fstest.MapFS{"proxy.html": {}}}
	for csp, expected := range map[string]string{
		`null`: "connect-src 'none'; frame-src 'none'",
		`{"connectDomains":["wss://*.example.com:8443"]}`: "connect-src wss://*.example.com:8443; frame-src 'none'",
		`{"resourceDomains":["https://example.com"]}`:     "img-src data: blob: https://example.com;",
	} {
		view, err := parseView(csp)
		if err != nil || view.HTML != "<p>" {
			t.Fatalf("%s: %+v, %v", csp, view, err)
		}
		proxyURL, err := server.Register(t.Context(), view, "http://127.0.0.1:6280")
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, proxyURL, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		policy := response.Header.Get("Content-Security-Policy")
		testutil.AssertContains(t, policy, "default-src 'none'", expected, "frame-ancestors http://127.0.0.1:6280")
	}
}

func TestParseViewRejectsDomainsThatAreNotHosts(t *testing.T) {
	for _, domain := range []string{"*", "https:", "'unsafe-eval'", "a.example; frame-src *", "a.example b.example",
		""} {
		_, err := parseView(fmt.Sprintf(`{"connectDomains":[%q]}`, domain))
		testutil.AssertContains(t, fmt.Sprint(err), "expected an origin")
	}
}
