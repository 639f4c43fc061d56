package ratelimit_test

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/ratelimit"
)

func TestAdmitMatchesReferenceWindow(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		limit := rapid.IntRange(1, 5).Draw(r, "limit")
		delays := rapid.SliceOf(rapid.IntRange(0, 40)).Draw(r, "delays")
		synctest.Test(t, func(t *testing.T) {
			var counter ratelimit.Counter
			var admitted []time.Time
			for _, seconds := range delays {
				time.Sleep(time.Duration(seconds) * time.Second)
				var expected time.Duration
				if len(admitted) >= limit {
					expected = max(time.Until(admitted[len(admitted)-limit].Add(time.Minute)), 0)
				}
				_, wait, _ := counter.Admit(t.Context(), map[string]int{"key": limit})
				if wait != expected {
					t.Fatalf("limit %d, delays %v: got a wait of %v, expected %v", limit, delays, wait, expected)
				}
				if wait == 0 {
					admitted = append(admitted, time.Now())
				}
			}
		})
	})
}
