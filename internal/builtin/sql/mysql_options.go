package sql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

func newMySQLConfig(address *url.URL, opts builtin.Options) (*mysql.Config, error) {
	host := cmp.Or(address.Hostname(), "localhost")
	config := mysql.NewConfig()
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(address.Port(), "3306"))
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.Logger = &mysql.NopLogger{}
	config.ClientFoundRows = true // count the rows that an UPDATE matched, as the other databases do
	var tlsMode, caFile string
	for name, values := range address.Query() {
		switch strings.ToLower(name) {
		case "socket":
			config.Net, config.Addr = "unix", values[0]
		case "tls", "ssl-mode", "sslmode":
			tlsMode = strings.ReplaceAll(strings.ToLower(values[0]), "_", "-")
		case "ssl-ca", "ssl_ca", "sslca", "sslrootcert":
			caFile = opts.Path(values[0])
		case "charset": // the connection is always utf8mb4
		default:
			return nil, errors.New("a mysql:// URL takes the options tls, ssl-ca and socket, and no others")
		}
	}
	config.TLSConfig = cmp.Or(map[string]string{
		"disabled": "false", "disable": "false", "required": "skip-verify", "require": "skip-verify",
		"verify-ca": "true", "verify-identity": "true", "verify-full": "true",
	}[tlsMode], tlsMode, "preferred")
	if caFile == "" || config.TLSConfig == "false" {
		return config, nil
	}
	var err error
	config.TLSConfig = ""
	config.TLS, err = newTLSConfig(caFile, host, tlsMode != "verify-ca")
	return config, err
}

// newTLSConfig trusts the certificates in caFile. If verifiesHost is false, it accepts any name in the server's
// certificate, as servers that are reached by IP address need.
func newTLSConfig(caFile, host string, verifiesHost bool) (*tls.Config, error) {
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("ssl-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("ssl-ca: %s contains no PEM certificate", caFile)
	}
	config := &tls.Config{RootCAs: roots, ServerName: host, InsecureSkipVerify: !verifiesHost}
	if !verifiesHost {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			intermediates := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates[1:] {
				intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
			return err
		}
	}
	return config, nil
}
