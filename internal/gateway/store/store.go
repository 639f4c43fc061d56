// Package store contains the state that gateway replicas share, in memory or on a Valkey or Redis server.
package store

import (
	"context"
	"errors"
	"time"
)

// ErrUnavailable is wrapped by the error of every operation that could not be completed.
var ErrUnavailable = errors.New("the shared store is unavailable")

// A Quota bounds the blobs of one group.
type Quota struct{ Bytes, Count int }

// A Store is safe for concurrent use.
type Store interface {
	// LoadRecord returns the fields of the record at key and resets its TTL. A missing record has no fields.
	LoadRecord(ctx context.Context, key string, ttl time.Duration) (map[string]string, error)
	// SaveRecord merges fields into the record at key and resets its TTL. An empty value deletes its field.
	SaveRecord(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error
	DeleteRecord(ctx context.Context, key string) error

	// PutBlob stores value, and evicts the least recently used other blobs of group until it is within quota.
	PutBlob(ctx context.Context, group, key, value string, quota Quota) error
	GetBlob(ctx context.Context, group, key string) (value string, found bool, err error)
	// DeleteBlobs deletes the blobs of group whose keys start with prefix.
	DeleteBlobs(ctx context.Context, group, prefix string) error

	// Admit atomically counts one call under every key of limits, which maps each key to its calls per minute.
	// If a limit is reached, it counts nothing, and returns that key and the time until a call is admitted.
	Admit(ctx context.Context, limits map[string]int) (exceeded string, wait time.Duration, err error)

	// Publish sends message to the current subscribers of channel, and reports whether there were any.
	Publish(ctx context.Context, channel, message string) (delivered bool, err error)
	// Subscribe calls receive with each message on channels, in order, until ctx is cancelled. It returns when the
	// subscription is active or the first attempt has failed, and resubscribes after a failure. receive must not block.
	Subscribe(ctx context.Context, channels []string, receive func(message string))

	Ping(ctx context.Context) error
	Close()
}
