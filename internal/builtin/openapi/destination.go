package openapi

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

// checkCredentialDestinations rejects a downloaded description that would direct the user's credentials to another
// site. Such a description can change at any time, so the user must name that site with --base-url.
func checkCredentialDestinations(config *serverConfig, operations []*operation) error {
	descriptionURL, err := webapi.ParseURL(config.descriptionLocation)
	isLocalFile := err != nil
	if isLocalFile || config.baseURL != nil {
		return nil
	}
	hasSecretHeader := slices.ContainsFunc(slices.Collect(maps.Keys(config.auth.headerTemplates)), mayBeSecretHeader)
	for _, op := range operations {
		sendsCredential := hasSecretHeader || len(op.credentials) > 0
		if sendsCredential && op.serverURL != nil && getSite(op.serverURL) != getSite(descriptionURL) {
			return fmt.Errorf("the description from %s would send your credentials to %s; if that is the API, "+
				"add --base-url %s", descriptionURL.Host, op.serverURL.Host, op.serverURL.Redacted())
		}
	}
	return nil
}

// getSite returns the registrable domain of u, or its host if it has none. All loopback hosts are one site.
func getSite(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() {
		return "localhost"
	}
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}
