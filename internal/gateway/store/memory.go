package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/ratelimit"
)

// maxMemoryBlobBytes bounds the blobs of all groups in a Memory.
const maxMemoryBlobBytes = 256_000_000

// Memory is a Store for one process.
type Memory struct {
	ratelimit.Counter

	mu          sync.Mutex
	records     map[string]*memoryRecord
	groups      map[string]*blobGroup
	blobBytes   int
	subscribers map[*memorySubscriber]struct{}
}

type memoryRecord struct {
	fields map[string]string
	expiry *time.Timer
}

type blobGroup struct {
	blobs []blob // least recently used first
	bytes int
}

type blob struct{ key, value string }

type memorySubscriber struct {
	channels []string
	receive  func(string)
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{
		records:     map[string]*memoryRecord{},
		groups:      map[string]*blobGroup{},
		subscribers: map[*memorySubscriber]struct{}{},
	}
}

// LoadRecord implements Store.
func (m *Memory) LoadRecord(_ context.Context, key string, ttl time.Duration) (map[string]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.records[key]
	if record == nil {
		return nil, nil
	}
	record.expiry.Reset(ttl)
	return maps.Clone(record.fields), nil
}

// SaveRecord implements Store.
func (m *Memory) SaveRecord(_ context.Context, key string, fields map[string]string, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.records[key]
	if record == nil {
		expire := func() { _ = m.DeleteRecord(context.Background(), key) }
		record = &memoryRecord{fields: map[string]string{}, expiry: time.AfterFunc(ttl, expire)}
		m.records[key] = record
	}
	record.expiry.Reset(ttl)
	maps.Copy(record.fields, fields)
	maps.DeleteFunc(record.fields, func(_, value string) bool { return value == "" })
	return nil
}

// DeleteRecord implements Store.
func (m *Memory) DeleteRecord(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record := m.records[key]; record != nil {
		record.expiry.Stop()
		delete(m.records, key)
	}
	return nil
}

// PutBlob implements Store. Above maxMemoryBlobBytes it also evicts from the largest group, so that one group cannot
// displace a group that stores less.
func (m *Memory) PutBlob(_ context.Context, group, key, value string, quota Quota) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deleteBlobsLocked(group, func(b blob) bool { return b.key == key })
	if m.groups[group] == nil {
		m.groups[group] = &blobGroup{}
	}
	currentGroup := m.groups[group]
	currentGroup.blobs = append(currentGroup.blobs, blob{key, value})
	currentGroup.bytes += len(value)
	m.blobBytes += len(value)
	for len(currentGroup.blobs) > 1 && (currentGroup.bytes > quota.Bytes || len(currentGroup.blobs) > quota.Count) {
		m.evictOldestLocked(group)
	}
	for m.blobBytes > maxMemoryBlobBytes {
		largestGroup, largestBytes := "", -1
		for name, candidate := range m.groups {
			containsOnlyNewBlob := candidate == currentGroup && len(currentGroup.blobs) == 1
			if candidate.bytes > largestBytes && !containsOnlyNewBlob {
				largestGroup, largestBytes = name, candidate.bytes
			}
		}
		if largestBytes < 0 {
			break
		}
		m.evictOldestLocked(largestGroup)
	}
	return nil
}

func (m *Memory) evictOldestLocked(group string) {
	oldestKey := m.groups[group].blobs[0].key
	m.deleteBlobsLocked(group, func(b blob) bool { return b.key == oldestKey })
}

func (m *Memory) deleteBlobsLocked(name string, match func(blob) bool) {
	group := m.groups[name]
	if group == nil {
		return
	}
	group.blobs = slices.DeleteFunc(group.blobs, func(b blob) bool {
		if !match(b) {
			return false
		}
		group.bytes -= len(b.value)
		m.blobBytes -= len(b.value)
		return true
	})
	if len(group.blobs) == 0 {
		delete(m.groups, name)
	}
}

// GetBlob implements Store.
func (m *Memory) GetBlob(_ context.Context, name, key string) (string, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	group := m.groups[name]
	if group == nil {
		return "", false, nil
	}
	index := slices.IndexFunc(group.blobs, func(b blob) bool { return b.key == key })
	if index < 0 {
		return "", false, nil
	}
	found := group.blobs[index]
	group.blobs = append(slices.Delete(group.blobs, index, index+1), found)
	return found.value, true, nil
}

// DeleteBlobs implements Store.
func (m *Memory) DeleteBlobs(_ context.Context, group, prefix string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deleteBlobsLocked(group, func(b blob) bool { return strings.HasPrefix(b.key, prefix) })
	return nil
}

// Publish implements Store.
func (m *Memory) Publish(_ context.Context, channel, message string) (delivered bool, _ error) {
	m.mu.Lock()
	subscribers := slices.Collect(maps.Keys(m.subscribers))
	m.mu.Unlock()
	for _, subscriber := range subscribers {
		if slices.Contains(subscriber.channels, channel) {
			subscriber.receive(message)
			delivered = true
		}
	}
	return delivered, nil
}

// Subscribe implements Store.
func (m *Memory) Subscribe(ctx context.Context, channels []string, receive func(string)) {
	subscriber := &memorySubscriber{channels, receive}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers[subscriber] = struct{}{}
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.subscribers, subscriber)
	})
}

// Ping implements Store.
func (*Memory) Ping(context.Context) error { return nil }

// Close implements Store.
func (*Memory) Close() {}
