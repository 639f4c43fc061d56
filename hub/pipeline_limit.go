package hub

import "context"

// A Limiter admits an authorized request, for example under a rate or concurrency limit. It may block until
// ctx is done. An error rejects the request. release, unless it is nil, is called when the request completes.
type Limiter func(ctx context.Context, info CallInfo) (release func(), err error)

// limitCall applies the limit rules and Request.Limit. It follows authorizeCall, so that rejected calls consume no
// quota.
func limitCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	if err := c.enforceRateLimits(ctx); err != nil {
		return nil, err
	}
	if c.Limit == nil {
		return next(ctx, c)
	}
	release, err := c.Limit(ctx, c.buildInfo())
	if err != nil {
		return nil, err
	}
	if release != nil {
		defer release()
	}
	return next(ctx, c)
}
