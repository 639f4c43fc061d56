//go:build integration

package interop

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestSharedStoreKeepsSessionsAndLimitWhenReplicaIsKilled(t *testing.T) {
	const callCount, limit = 8000, 100
	user, valkey := testutil.NewUser(t), testutil.StartValkey(t)
	config := user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"floor":{"command":%q}},
		"tokens":{"load":"made-up-load","limited":{"token":"made-up-limited","rules":[{"limit":"*","perMinute":%d}]}}}`,
		testutil.Build(t, "./bench/tools/floor"), limit))
	var replicas []*testutil.Gateway
	for range 3 {
		replicas = append(replicas, user.Serve("--config", config, "--store", valkey.URL))
	}
	url := startLoadBalancer(t, user, "nginx-round-robin.conf", replicas...)
	newClient := func(token string, isModern bool) *loadClient {
		return &loadClient{url: url, token: token, isModern: isModern, http: &http.Client{Transport: &http.Transport{}}}
	}

	var sent, correctCount, failed atomic.Int64
	var workers sync.WaitGroup
	for i := range clientCount {
		workers.Go(func() {
			c, session := newClient("made-up-load", i%4 == 0), ""
			for n := sent.Add(1); n <= callCount; n = sent.Add(1) {
				ok, err := c.callAdd(n)
				if err != nil || session != "" && c.session != session {
					t.Errorf("call %d: %v; the session was %q and is %q", n, err, session, c.session)
					return
				}
				session = c.session
				map[bool]*atomic.Int64{true: &correctCount, false: &failed}[ok].Add(1)
			}
		})
	}

	// The limited calls are sequential, and the replica is killed between two of them, so each is admitted or rejected.
	limited, admitted, start := newClient("made-up-limited", true), 0, time.Now()
	for i := range 3 * limit {
		if i == limit/2 {
			testutil.WaitUntil(t, "the load is running", func() bool { return sent.Load() > callCount/8 })
			_, _ = replicas[1].Cmd.Process.Kill(), replicas[1].Cmd.Wait()
		}
		ok, err := limited.callAdd(int64(i))
		if ok {
			admitted++
		} else if err != nil && !strings.Contains(err.Error(), "retry in") {
			t.Error(err)
		}
	}
	if admitted != limit && time.Since(start) < time.Minute {
		t.Errorf("%d calls were admitted, expected %d", admitted, limit)
	}
	workers.Wait()
	t.Logf("%d correct results, %d calls were in the killed replica, %d admitted", correctCount.Load(), failed.Load(),
		admitted)
	if correctCount.Load()+failed.Load() != callCount || failed.Load() > 2*clientCount {
		t.Errorf("expected %d responses, with errors only for the calls in flight", callCount)
	}
}

func TestKubernetesManifestsMatchAPISchema(t *testing.T) {
	user := testutil.NewUser(t)
	manifests := testutil.RepoPath("examples", "gateway", "kubernetes.yaml")
	result := user.RunCommand(user.NewProcess(testutil.ToolPath(t, "venv", "bin", "kubernetes-validate"), "--strict",
		manifests))
	if result.Status != 0 || strings.Count(result.Stdout, "INFO") != 4 {
		t.Errorf("%+v", result)
	}
}
