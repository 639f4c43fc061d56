package gateway

import (
	"context"
	"errors"

	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
)

// A resultBackend stores the large results of one principal, within a quota of its own.
type resultBackend struct {
	// stores are the shared store, if there is one, and the local store, which is used during an outage.
	stores    []store.Store
	principal string
}

// newResultStore returns the store for the result handles of principal.
func (g *Gateway) newResultStore(principal string) *results.Store {
	stores := []store.Store{g.localStore}
	if g.opts.Store != nil {
		stores = []store.Store{g.opts.Store, g.localStore}
	}
	return results.WithBackend(resultBackend{stores, principal})
}

func (b resultBackend) Put(key, text string) {
	quota := store.Quota{Bytes: results.MaxBytes, Count: results.MaxResults}
	for _, s := range b.stores {
		if err := s.PutBlob(context.Background(), b.principal, key, text, quota); err == nil {
			return
		}
	}
}

func (b resultBackend) Get(key string) (string, bool) {
	for _, s := range b.stores {
		if text, found, _ := s.GetBlob(context.Background(), b.principal, key); found {
			return text, true
		}
	}
	return "", false
}

func (b resultBackend) DeletePrefix(prefix string) (err error) {
	for _, s := range b.stores {
		err = errors.Join(err, s.DeleteBlobs(context.Background(), b.principal, prefix))
	}
	return err
}
