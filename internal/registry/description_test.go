//go:build integration

package registry

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// newValidatingHandler checks each request to next, and its response, against description.
func newValidatingHandler(t *testing.T, description *openapi3.T, next http.Handler) http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/v0.1/servers", "/v0.1/servers/{serverName}/versions/{version}"} {
		pathItem := description.Paths.Value(path)
		route := &routers.Route{Spec: description, Path: path, PathItem: pathItem, Method: "GET",
			Operation: pathItem.Get}
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			input := &openapi3filter.RequestValidationInput{
				Request: r,
				Route:   route,
				PathParams: map[string]string{"serverName": r.PathValue("serverName"),
					"version": r.PathValue("version")},
				Options: &openapi3filter.Options{SkipSettingDefaults: true},
			}
			if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
				t.Errorf("request %s: %v", r.URL, err)
			}
			for name := range r.URL.Query() {
				if pathItem.Get.Parameters.GetByInAndName("query", name) == nil {
					t.Errorf("%s has no parameter %s", path, name)
				}
			}
			recorder := httptest.NewRecorder()
			next.ServeHTTP(recorder, r)
			err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: input,
				Status:                 recorder.Code,
				Header:                 recorder.Header(),
				Body:                   io.NopCloser(strings.NewReader(recorder.Body.String())),
				Options:                &openapi3filter.Options{IncludeResponseStatus: true},
			})
			if err != nil {
				t.Errorf("response to %s: %.1000v", r.URL, err)
			}
			maps.Copy(w.Header(), recorder.Header())
			w.WriteHeader(recorder.Code)
			_, _ = w.Write(recorder.Body.Bytes())
		})
	}
	return mux
}

func TestClientAndFakeConformToRegistryDescription(t *testing.T) {
	path := filepath.Join(os.Getenv("PATCHBAY_SHARED"), "data", "registry", "openapi.yaml")
	if _, err := os.Stat(path); err != nil {
		t.Skip("requires the registry's openapi.yaml in $PATCHBAY_SHARED/data/registry")
	}
	description, err := openapi3.NewLoader().LoadFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	handler := newValidatingHandler(t, description, newFakeRegistry(listFakeRecords("https://mcp.example/mcp")))
	client, err := NewClient(t.Context(), startHTTPServer(t, handler), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	records, _, err := client.Search(t.Context(), []string{"com"}, 10)
	if err != nil || len(records) != 4 {
		t.Fatalf("got %d records, %v; expected 4", len(records), err)
	}
	for _, record := range records {
		if _, err := client.Get(t.Context(), record.Server.Name+"@"+record.Server.Version); err != nil {
			t.Error(err)
		}
	}
}
