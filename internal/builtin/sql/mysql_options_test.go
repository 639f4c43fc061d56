package sql

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

func TestMySQLCAOptionVerifiesCertificateAndHost(t *testing.T) {
	server := httptest.NewTLSServer(nil) // its certificate names 127.0.0.1
	defer server.Close()
	dir := t.TempDir()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	for dsn, isAccepted := range map[string]bool{
		"//127.0.0.1/db?ssl-ca=ca.pem":                  true,
		"//db.test/db?ssl-ca=ca.pem":                    false,
		"//db.test/db?ssl-ca=ca.pem&ssl-mode=VERIFY_CA": true,
	} {
		address, _ := url.Parse(dsn)
		config, err := newMySQLConfig(address, builtin.Options{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config.TLS)
		if err == nil {
			_ = conn.Close()
		}
		if (err == nil) != isAccepted || config.AllowFallbackToPlaintext {
			t.Errorf("%s: got error %v", dsn, err)
		}
	}

	config, _ := newTLSConfig(filepath.Join(dir, "ca.pem"), "db.test", false)
	untrusted := &x509.Certificate{Raw: []byte{1}}
	if config.VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{untrusted}}) == nil {
		t.Error("verify_ca accepted a certificate from another issuer")
	}
}
