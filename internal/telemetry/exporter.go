package telemetry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	defaultEndpoint      = "http://localhost:4318"
	defaultExportTimeout = 10 * time.Second
	maxExportAttempts    = 3
)

// An exporter posts the OTLP requests of one signal.
type exporter struct {
	url    string
	header http.Header
	isJSON bool
	client *http.Client
}

// newExporter returns the exporter for signal, "TRACES" or "METRICS", or nil if the environment does not enable it.
func newExporter(signal string, validateEndpoint func(url string) error) (*exporter, error) {
	getSetting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch kind := os.Getenv("OTEL_" + signal + "_EXPORTER"); {
	case kind == "none", kind == "" && getSetting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_%s_EXPORTER is %q; the supported values are otlp and none", signal, kind)
	}
	protocol := cmp.Or(getSetting("PROTOCOL"), "http/protobuf")
	if protocol != "http/protobuf" && protocol != "http/json" {
		return nil,
			fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; use http/protobuf or http/json, on port 4318", protocol)
	}
	base := strings.TrimSuffix(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), defaultEndpoint), "/")
	e := &exporter{
		url:    cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT"), base+"/v1/"+strings.ToLower(signal)),
		isJSON: protocol == "http/json",
	}
	if endpoint, err := url.Parse(e.url); err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must start with http:// or https://")
	}
	var err error
	e.header, err = parseHeaders(getSetting("HEADERS"))
	if err == nil && len(e.header) > 0 {
		err = validateEndpoint(e.url)
	}
	if err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_HEADERS: %w", err)
	}
	e.header.Set("Content-Type", "application/x-protobuf")
	if e.isJSON {
		e.header.Set("Content-Type", "application/json")
	}
	if getSetting("COMPRESSION") == "gzip" {
		e.header.Set("Content-Encoding", "gzip")
	}
	e.client, err = newHTTPClient(getSetting)
	return e, err
}

// parseHeaders parses "name=value,name=value", in which values are percent-encoded.
func parseHeaders(list string) (http.Header, error) {
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !found || err != nil {
			return nil, errors.New("expected NAME=VALUE pairs, with percent-encoded values")
		}
		header.Set(strings.TrimSpace(name), value)
	}
	return header, nil
}

func newHTTPClient(getSetting func(name string) string) (*http.Client, error) {
	tlsConfig := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := getSetting("CERTIFICATE"); path != "" {
		certificates, _ := os.ReadFile(path)
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: cannot read a PEM certificate from %s", path)
		}
	}
	if path := getSetting("CLIENT_CERTIFICATE"); path != "" {
		certificate, err := tls.LoadX509KeyPair(path, getSetting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: %w", err)
		}
		tlsConfig.Certificates = []tls.Certificate{certificate}
	}
	milliseconds, _ := strconv.Atoi(getSetting("TIMEOUT")) // the specification says to ignore an invalid value
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig},
		Timeout:   cmp.Or(time.Duration(max(milliseconds, 0))*time.Millisecond, defaultExportTimeout),
		// A redirect would send the headers to another endpoint.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// export sends request, and retries while the collector reports a temporary failure.
func (e *exporter) export(ctx context.Context, request message) error {
	body := e.encodeBody(request)
	for attempt := 1; ; attempt++ {
		status, err := e.post(ctx, body)
		if err != nil || status/100 == 2 {
			return err
		}
		if !isRetryable(status) || attempt == maxExportAttempts {
			return fmt.Errorf("the collector returned status %d", status)
		}
		select {
		case <-time.After(time.Duration(attempt) * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *exporter) encodeBody(request message) []byte {
	var body []byte
	if e.isJSON {
		body = request.encodeJSON()
	} else {
		body = request.appendProtobuf(nil)
	}
	if e.header.Get("Content-Encoding") == "" {
		return body
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(body) // a bytes.Buffer cannot fail
	_ = writer.Close()
	return compressed.Bytes()
}

func (e *exporter) post(ctx context.Context, body []byte) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header = e.header
	resp, err := e.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the connection is reused
	return resp.StatusCode, nil
}

// Shutdown implements the SDK's exporter interfaces.
func (e *exporter) Shutdown(context.Context) error {
	e.client.CloseIdleConnections()
	return nil
}
