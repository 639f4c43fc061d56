package config

import (
	"slices"
	"testing"
)

func TestSecretsIncludeTokenEnvUsedAsCredential(t *testing.T) {
	dir := setUpProject(t)
	writeFile(t, UserFile(), `{
		"mcpServers": {"crm": {"url": "https://crm.example.com",
			"headers": {"Authorization": "Bearer ${CRM}", "X-Team": "${TEAM}"}}},
		"tokens": {"ci": {"token": "token-12345678901234", "env": {"CRM": "own-12345", "TEAM": "support"}}}}`)
	var values []string
	for _, secret := range loadConfig(t, Options{Dir: dir}).Secrets() {
		values = append(values, secret.Value)
	}
	assertEqual(t, slices.Contains(values, "own-12345"), true)
	assertEqual(t, slices.Contains(values, "support"), false)
}
