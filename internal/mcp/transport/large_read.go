package transport

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	largeMessageBytes = 512 << 10
	maxLargeReads     = 2
	// maxLargeReadTime is how long a slow response can delay the other large responses.
	maxLargeReadTime = 2 * time.Second
)

// A throttledBody is a response body that needs one of its connection's slots to read a large message. Without
// that, many concurrent responses would all be in memory at once, before any of them could be passed on.
type throttledBody struct {
	io.ReadCloser
	ctx   context.Context
	slots chan struct{}

	messageBytes int64
	releaseSlot  func() // nil unless the current message has taken a slot
}

func (b *throttledBody) Read(p []byte) (int, error) {
	if b.messageBytes > largeMessageBytes && b.releaseSlot == nil {
		select {
		case b.slots <- struct{}{}:
		case <-b.ctx.Done():
			return 0, context.Cause(b.ctx)
		}
		b.releaseSlot = sync.OnceFunc(func() { <-b.slots })
		time.AfterFunc(maxLargeReadTime, b.releaseSlot)
	}
	count, err := b.ReadCloser.Read(p)
	b.messageBytes += int64(count)
	return count, err
}

// endMessage is called when a message has been delivered.
func (b *throttledBody) endMessage() {
	if b.releaseSlot != nil {
		b.releaseSlot()
	}
	b.messageBytes, b.releaseSlot = 0, nil
}

func (b *throttledBody) Close() error {
	b.endMessage()
	return b.ReadCloser.Close()
}
