//go:build unix

package app_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const targetCount = 4

// A targetSet has bit i set if a rule denies writing target i.
type targetSet uint

func (s targetSet) formatConfig() string {
	rules := []string{`{"allow": "*"}`}
	for i := range targetCount {
		if s&(1<<i) != 0 {
			rules = append(rules, fmt.Sprintf(`{"deny": "files.write_file", "when": {"path": "target%d/*"}}`, i))
		}
	}
	return `{"rules": [` + strings.Join(rules, ", ") + `]}`
}

// A ruleModel applies random changes to a gateway's config files, and tracks which targets must be denied.
type ruleModel struct {
	t      *testing.T
	user   *testutil.User
	random *rand.Rand

	files   [2]configFileModel // the user's and the project's
	trusted targetSet          // the project's rules when it was last trusted
}

type configFileModel struct {
	path     string
	written  targetSet // the rules of the last complete version
	isIntact bool
	isBroken bool
}

// applyRandomChange makes one change and returns its description.
func (m *ruleModel) applyRandomChange() string {
	file, project := &m.files[m.random.IntN(2)], &m.files[1]
	writeFile := func(content string) {
		// The rename keeps a poll from seeing a state that the model does not know.
		if os.WriteFile(file.path+".new", []byte(content), 0o600) != nil ||
			os.Rename(file.path+".new", file.path) != nil {
			m.t.Fatal("cannot write ", file.path)
		}
	}
	switch m.random.IntN(8) {
	case 0:
		writeFile("")
		file.isIntact, file.isBroken = false, false
		return "empty " + file.path
	case 1:
		_ = os.Remove(file.path)
		file.isIntact, file.isBroken = false, false
		return "delete " + file.path
	case 2:
		content := file.written.formatConfig()
		writeFile(content[:1+m.random.IntN(len(content)-1)])
		file.isIntact, file.isBroken = false, true
		return "truncate " + file.path
	case 3:
		if m.user.Run("trust", "--yes").Status == 0 {
			m.trusted = 0
			if project.isIntact {
				m.trusted = project.written
			}
		}
		return "trust"
	case 4:
		m.user.RunOK("trust", "--revoke")
		m.trusted = 0
		return "revoke"
	}
	file.written = targetSet(m.random.UintN(1<<targetCount) & m.random.UintN(1<<targetCount))
	file.isIntact, file.isBroken = true, false
	writeFile(file.written.formatConfig())
	return fmt.Sprintf("write %04b to %s", file.written, file.path)
}

func TestDeniedCallNeverRunsUnderRandomConfigChanges(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			user := testutil.NewUser(t)
			model := &ruleModel{t: t, user: user, random: rand.New(rand.NewPCG(seed, 0))}
			model.files[0].path = writeUserFile(t, user, "patchbay.json", "")
			model.files[1].path = filepath.Join(user.Dir, "patchbay.json")
			gateway := user.Serve("--with", "files .")

			var history []string
			var applied [2]targetSet // each file's rules when the gateway last read it intact
			var denied targetSet
			for step := range 60 {
				history = append(history, model.applyRandomChange())
				if forceReload(t, gateway) {
					for i, file := range model.files {
						if file.isIntact {
							applied[i] = file.written
						}
					}
					denied = applied[0] | applied[1] | model.trusted
				} else if !model.files[0].isBroken && !model.files[1].isBroken {
					t.Fatalf("a valid config was rejected after:\n%s\n%s", strings.Join(history, "\n"), gateway.Log())
				}
				for i := range targetCount {
					path := filepath.Join(user.Dir, fmt.Sprint("target", i), fmt.Sprint(step))
					_ = os.MkdirAll(filepath.Dir(path), 0o700)
					callTool(t, gateway, testutil.Token, "write_file", fmt.Sprintf(`{"path":%q,"content":""}`, path))
					if isDenied := denied&(1<<i) != 0; fileExists(path) == isDenied {
						t.Fatalf("target %d: expected denied = %t after:\n%s", i, isDenied, strings.Join(history, "\n"))
					}
				}
			}
		})
	}
}

// forceReload reports whether a reload that started after the call succeeded.
func forceReload(t *testing.T, gateway *testutil.Gateway) bool {
	// The first reload to finish may be one that a poll had already started.
	for range 2 {
		applyAndAwaitReload(t, gateway, func() { _ = gateway.Cmd.Process.Signal(syscall.SIGHUP) })
	}
	log := gateway.Log()
	return strings.LastIndex(log, "reloaded the configuration") > strings.LastIndex(log, "keeping the old")
}
