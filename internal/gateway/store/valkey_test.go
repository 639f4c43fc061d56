//go:build integration

package store_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func openValkey(t *testing.T, url string) *store.Valkey {
	t.Helper()
	client, err := store.OpenValkey(url, slog.New(slog.DiscardHandler))
	assertNoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestValkeyMeetsContract(t *testing.T) {
	server := testutil.StartValkey(t)
	runContract(t, openValkey(t, server.URL), openValkey(t, server.URL))
}

func TestValkeyRecoversAfterOutageAtStartup(t *testing.T) {
	server := testutil.StartValkey(t)
	server.Stop()
	client, received := openValkey(t, server.URL), make(chan string, 100)
	client.Subscribe(t.Context(), []string{"channel"}, func(message string) { received <- message })
	if _, _, err := client.Admit(t.Context(), map[string]int{"key": 1}); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("during the outage: got %v", err)
	}
	server.Start()
	testutil.WaitUntil(t, "the subscription is restored", func() bool {
		delivered, _ := client.Publish(t.Context(), "channel", "hello")
		return delivered
	})
	testutil.AssertContains(t, <-received, "hello")
}

func TestOpenValkeyReportsWrongPassword(t *testing.T) {
	url := strings.Replace(testutil.StartValkey(t).URL, "made-up", "wrong", 1)
	if _, err := store.OpenValkey(url, slog.New(slog.DiscardHandler)); err == nil {
		t.Error("the wrong password was accepted")
	}
}
