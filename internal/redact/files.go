package redact

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

// IsSecretFile reports whether file is a credential file or directory. It examines only the path, so the caller
// must make it absolute and resolve symlinks first.
func IsSecretFile(file string) bool {
	file = normalizePath(file)
	withSlash := file + "/"
	for _, dir := range []string{
		"/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.kube/", "/.password-store/", "/.config/gcloud/", "/run/secrets/",
	} {
		if strings.Contains(withSlash, dir) {
			return true
		}
	}
	for _, tail := range []string{
		"/.docker/config.json", "/gh/hosts.yml", "/.m2/settings.xml", "/.cargo/credentials.toml", "/etc/shadow",
		"/etc/gshadow", "/.claude.json", "/claude_desktop_config.json", "/.codex/auth.json",
		"/.gemini/oauth_creds.json",
	} {
		if strings.HasSuffix(file, tail) {
			return true
		}
	}
	return isSecretName(path.Base(file)) || isPatchbaySecret(file)
}

// normalizePath converts file to lower case, because the file systems of macOS and Windows are case-insensitive.
func normalizePath(file string) string {
	file = strings.ToLower(filepath.ToSlash(file))
	if !path.IsAbs(file) {
		file = "/" + file
	}
	return path.Clean(file)
}

// isSecretsDataFile matches names such as secrets.yaml, secrets.prod.toml and client_secret_1.json, but not source
// code such as secrets.go.
func isSecretsDataFile(name string) bool {
	dataExtensions := []string{".json", ".yaml", ".yml", ".toml", ".ini", ".conf", ".properties", ".tfvars"}
	if !slices.Contains(dataExtensions, path.Ext(name)) || strings.Contains(name, ".example.") {
		return false
	}
	stem, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	return stem == "secrets" || stem == "secret" || strings.HasPrefix(stem, "client_secret")
}

func isSecretName(name string) bool {
	name = strings.TrimRight(name, "~. ")
	for _, backupSuffix := range []string{".gz", ".zst", ".bak", ".old", ".orig", ".backup"} {
		name = strings.TrimSuffix(name, backupSuffix)
	}
	ext := path.Ext(name)
	if slices.Contains([]string{".example", ".sample", ".template", ".dist", ".pub"}, ext) {
		return false
	}
	for _, prefix := range []string{
		".env.", ".env-", ".env_", ".dev.vars", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	extensions := []string{".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx",
		".keytab", ".tfstate", ".kubeconfig", ".ovpn"}
	return slices.Contains(extensions, ext) ||
		slices.Contains([]string{
			".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".htpasswd",
			".dockercfg", ".vault-token", ".s3cfg", "kubeconfig", "credentials", "credentials.json",
			".credentials.json", "application_default_credentials.json", "credentials.tfrc.json", ".terraformrc",
			".boto", "rclone.conf", ".pg_service.conf", ".mylogin.cnf", ".secrets",
		}, name) ||
		isSecretsDataFile(name) ||
		strings.HasPrefix(name, "ssh_host_") && strings.HasSuffix(name, "_key")
}

// isPatchbaySecret matches Patchbay's state directory, which contains tokens, and the user's config file.
func isPatchbaySecret(file string) bool {
	if !strings.Contains(file, "patchbay") && !strings.Contains(file, "/state") { // fast path without lookups
		return false
	}
	return strings.HasPrefix(file+"/", normalizePath(appdir.State())+"/") ||
		file == normalizePath(appdir.Config("patchbay.json"))
}
