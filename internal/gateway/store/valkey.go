package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/patchbay-mcp/patchbay/internal/ratelimit"
)

const (
	// keyPrefix contains the version of the format of all keys, values and messages.
	keyPrefix = "patchbay:v1:"

	operationTimeout = 5 * time.Second
	// retryInterval is the delay before a new subscription, and the time for which operations fail immediately after
	// one has timed out.
	retryInterval = time.Second
	blobTTL       = 24 * time.Hour
)

// Valkey is a Store on a Valkey or Redis server.
type Valkey struct {
	client valkey.Client
	logger *slog.Logger
	// channelPrefix includes the database number, because Pub/Sub channels are global to a server.
	channelPrefix string
	isDown        atomic.Bool
	retryAt       atomic.Int64 // in Unix nanoseconds
}

// OpenValkey returns the store at url, such as redis://:PASSWORD@HOST:6379/0. An unreachable server is not an error:
// operations fail until it is reachable, and logger receives each change of availability.
func OpenValkey(url string, logger *slog.Logger) (*Valkey, error) {
	options, err := valkey.ParseURL(url)
	if err != nil { // err may contain the password
		return nil, errors.New("expected a URL such as redis://HOST:6379/0, or rediss://… for TLS")
	}
	options.ForceSingleClient, options.DisableCache = true, true
	options.DisableRetry = true // a repeated Admit or Publish would take effect twice
	options.PipelineMultiplex = -1
	options.Dialer.Timeout = operationTimeout
	client, err := valkey.NewClient(options)
	if client == nil {
		return nil, err
	}
	if serverErr, ok := valkey.IsValkeyErr(err); ok && !serverErr.IsLoading() {
		client.Close()
		return nil, fmt.Errorf("the server rejected the connection: %w", err)
	}
	v := &Valkey{client: client, logger: logger, channelPrefix: keyPrefix + strconv.Itoa(options.SelectDB) + ":"}
	v.recordAvailability(err)
	return v, nil
}

func (v *Valkey) recordAvailability(err error) {
	switch wasDown := v.isDown.Swap(err != nil); {
	case err != nil && !wasDown:
		v.logger.Error("the shared store is unavailable", "error", err)
	case err == nil && wasDown:
		v.logger.Info("the shared store is available again")
	}
}

// execute runs command. Its error omits the cause, which is logged instead, because clients receive the error.
func (v *Valkey) execute(ctx context.Context, command valkey.Completed) (valkey.ValkeyMessage, error) {
	if time.Now().UnixNano() < v.retryAt.Load() {
		return valkey.ValkeyMessage{}, ErrUnavailable
	}
	// A client's cancellation must not close the connection that all operations share.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), operationTimeout)
	defer cancel()
	message, err := v.client.Do(ctx, command).ToMessage()
	v.recordAvailability(err)
	if err == nil {
		return message, nil
	}
	if ctx.Err() != nil {
		v.retryAt.Store(time.Now().Add(retryInterval).UnixNano())
	}
	return message, ErrUnavailable
}

func (v *Valkey) runScript(
	ctx context.Context, script string, keys []string, ttl time.Duration, args ...string,
) (valkey.ValkeyMessage, error) {
	milliseconds := strconv.FormatInt(ttl.Milliseconds(), 10)
	command := v.client.B().Eval().Script(script).Numkeys(int64(len(keys))).Key(keys...).Arg(milliseconds).Arg(args...)
	return v.execute(ctx, command.Build())
}

// LoadRecord implements Store.
func (v *Valkey) LoadRecord(ctx context.Context, key string, ttl time.Duration) (map[string]string, error) {
	message, err := v.runScript(ctx, loadRecordScript, []string{keyPrefix + key}, ttl)
	if err != nil {
		return nil, err
	}
	return message.AsStrMap()
}

// SaveRecord implements Store.
func (v *Valkey) SaveRecord(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error {
	var args []string
	for field, value := range fields {
		args = append(args, field, value)
	}
	_, err := v.runScript(ctx, saveRecordScript, []string{keyPrefix + key}, ttl, args...)
	return err
}

// DeleteRecord implements Store.
func (v *Valkey) DeleteRecord(ctx context.Context, key string) error {
	_, err := v.execute(ctx, v.client.B().Del().Key(keyPrefix+key).Build())
	return err
}

func formatBlobKeys(group string) []string {
	return []string{keyPrefix + "blobs:" + group, keyPrefix + "blob-order:" + group}
}

// PutBlob implements Store. A group expires blobTTL after its last use.
func (v *Valkey) PutBlob(ctx context.Context, group, key, value string, quota Quota) error {
	_, err := v.runScript(ctx, putBlobScript, formatBlobKeys(group), blobTTL,
		key, value, strconv.Itoa(quota.Bytes), strconv.Itoa(quota.Count))
	return err
}

// GetBlob implements Store.
func (v *Valkey) GetBlob(ctx context.Context, group, key string) (string, bool, error) {
	message, err := v.runScript(ctx, getBlobScript, formatBlobKeys(group), blobTTL, key)
	if err != nil {
		return "", false, err
	}
	values, err := message.AsStrSlice()
	if len(values) == 0 {
		return "", false, err
	}
	return values[0], true, nil
}

// DeleteBlobs implements Store.
func (v *Valkey) DeleteBlobs(ctx context.Context, group, prefix string) error {
	_, err := v.runScript(ctx, deleteBlobsScript, formatBlobKeys(group), blobTTL, prefix)
	return err
}

// Admit implements Store.
func (v *Valkey) Admit(ctx context.Context, limits map[string]int) (string, time.Duration, error) {
	var names, keys, args []string
	for name, limit := range limits {
		names = append(names, name)
		keys = append(keys, keyPrefix+"rate:"+name)
		args = append(args, strconv.Itoa(limit))
	}
	message, err := v.runScript(ctx, admitScript, keys, ratelimit.Window, args...)
	if err != nil {
		return "", 0, err
	}
	result, err := message.AsIntSlice()
	if err != nil || result[0] == 0 {
		return "", 0, err
	}
	return names[result[0]-1], time.Duration(result[1]) * time.Millisecond, nil
}

// Publish implements Store.
func (v *Valkey) Publish(ctx context.Context, channel, message string) (bool, error) {
	result, err := v.execute(ctx, v.client.B().Publish().Channel(v.channelPrefix+channel).Message(message).Build())
	if err != nil {
		return false, err
	}
	subscriberCount, err := result.AsInt64()
	return subscriberCount > 0, err
}

// Subscribe implements Store.
func (v *Valkey) Subscribe(ctx context.Context, channels []string, receive func(string)) {
	var names []string
	for _, channel := range channels {
		names = append(names, v.channelPrefix+channel)
	}
	attempted := make(chan struct{})
	markAttempted := sync.OnceFunc(func() { close(attempted) })
	ctx = valkey.WithOnSubscriptionHook(ctx, func(subscription valkey.PubSubSubscription) {
		if subscription.Channel == names[len(names)-1] {
			markAttempted()
		}
	})
	go func() {
		defer markAttempted()
		for ctx.Err() == nil {
			command := v.client.B().Subscribe().Channel(names...).Build()
			err := v.client.Receive(ctx, command, func(message valkey.PubSubMessage) { receive(message.Message) })
			if errors.Is(err, valkey.ErrClosing) || ctx.Err() != nil {
				return
			}
			v.recordAvailability(err)
			markAttempted()
			time.Sleep(retryInterval)
		}
	}()
	<-attempted
}

// Ping implements Store.
func (v *Valkey) Ping(ctx context.Context) error {
	_, err := v.execute(ctx, v.client.B().Ping().Build())
	return err
}

// Close implements Store.
func (v *Valkey) Close() { v.client.Close() }
