package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// inheritedVariables lists the variables that every child inherits: path, home, locale, proxy and certificates.
const inheritedVariables = " PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE" +
	" XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR" +
	" HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY DO_NOT_TRACK" +
	" SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE" +
	" APPDATA LOCALAPPDATA HOMEDRIVE HOMEPATH USERNAME USERPROFILE TEMP TMP PATHEXT COMSPEC" +
	" SYSTEMDRIVE SYSTEMROOT WINDIR PROGRAMFILES PROGRAMDATA PROCESSOR_ARCHITECTURE "

// buildEnvironment returns the inherited variables, followed by overrides.
func buildEnvironment(overrides map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !strings.Contains(inheritedVariables, " "+name+" ") && !strings.HasPrefix(name, "LC_")
	})
	for name, value := range overrides {
		env = append(env, name+"="+value)
	}
	return env
}

// Find returns the path of the program that spec runs. A relative path is resolved against spec.Dir.
// A bare name is looked up in the PATH of spec.Env, and then in the PATH of this process.
func Find(spec Spec) (string, error) {
	if filepath.Base(spec.Command) != spec.Command {
		path := spec.Command
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(spec.Dir, path))
		}
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("command not found or not executable: %s", path)
		}
		return found, nil
	}
	for _, dir := range filepath.SplitList(spec.Env["PATH"]) {
		if found, err := exec.LookPath(filepath.Join(dir, spec.Command)); err == nil && filepath.IsAbs(dir) {
			return found, nil
		}
	}
	found, err := exec.LookPath(spec.Command)
	if err != nil {
		return "", fmt.Errorf("command not found: %s is not on PATH; install it, or give its full path", spec.Command)
	}
	return found, nil
}
