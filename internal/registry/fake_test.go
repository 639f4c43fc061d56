package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const fakePageSize = 2

// formatRecord returns a registry record. members is the rest of its server.json.
func formatRecord(name, version, status, members string) string {
	return fmt.Sprintf(`{"server":{"name":%q,"description":"Forecasts \u001b[2J for %s","version":%q,%s},`+
		`"_meta":{"io.modelcontextprotocol.registry/official":{"status":%q}}}`,
		name, name[4:], version, members, status)
}

func formatNPMPackage(version, members string) string {
	return `"packages":[{"registryType":"npm","identifier":"@acme/weather","version":"` + version +
		`","transport":{"type":"stdio"}` + members + `}]`
}

// listFakeRecords returns the records of the fake, with the latest version of each server last.
func listFakeRecords(remoteURL string) []string {
	const inputs = `,"environmentVariables":[{"name":"WEATHER_KEY","isRequired":true,"isSecret":true}],` +
		`"packageArguments":[{"type":"named","name":"--units","isRequired":true,"choices":["c","f"]}]`
	remote := `"remotes":[{"type":"streamable-http","url":"` + remoteURL + `","headers":[` +
		`{"name":"Authorization","value":"Bearer {token}","variables":{"token":{"isRequired":true,"isSecret":true}}}]}]`
	return []string{
		formatRecord("com.acme/weather-mcp", "1.9.0", "active", formatNPMPackage("1.9.0", "")),
		formatRecord("com.acme/weather-mcp", "1.10.0", "active", formatNPMPackage("1.10.0", inputs)),
		formatRecord("com.hosted/weather", "2.0.0", "active", remote),
		formatRecord("com.old/weather", "0.1.0", "deprecated", formatNPMPackage("0.1.0", "")),
		formatRecord("com.other/calendar", "1.0.0", "active", formatNPMPackage("1.0.0", "")),
	}
}

// newFakeRegistry returns a handler with the documented behaviour of the official registry's read endpoints.
func newFakeRegistry(records []string) http.Handler {
	getField := func(record, key string) string { return rawjson.String(rawjson.Get([]byte(record), "server", key)) }
	isLatest := func(index int) bool {
		return index == len(records)-1 || getField(records[index+1], "name") != getField(records[index], "name")
	}
	writeJSON := func(w http.ResponseWriter, status int, body string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		search := strings.ToLower(r.FormValue("search"))
		if utf8.RuneCountInString(search) < 3 {
			writeJSON(w, http.StatusUnprocessableEntity, `{"detail":"validation failed"}`)
			return
		}
		var matches []string
		for i, record := range records {
			if strings.Contains(getField(record, "name"), search) && (r.FormValue("version") == "" || isLatest(i)) {
				matches = append(matches, record)
			}
		}
		start, _ := strconv.Atoi(r.FormValue("cursor"))
		end, metadata := min(start+fakePageSize, len(matches)), "{}"
		if end < len(matches) {
			metadata = fmt.Sprintf(`{"nextCursor":"%d"}`, end)
		}
		writeJSON(w, http.StatusOK, `{"servers":[`+strings.Join(matches[start:end], ",")+`],"metadata":`+metadata+`}`)
	})
	mux.HandleFunc("GET /v0.1/servers/{name}/versions/{version}", func(w http.ResponseWriter, r *http.Request) {
		for _, record := range slices.Backward(records) {
			hasVersion := slices.Contains([]string{"latest", getField(record, "version")}, r.PathValue("version"))
			if getField(record, "name") == r.PathValue("name") && hasVersion {
				writeJSON(w, http.StatusOK, record)
				return
			}
		}
		writeJSON(w, http.StatusNotFound, `{"error":"Server not found"}`)
	})
	return mux
}

func startHTTPServer(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
