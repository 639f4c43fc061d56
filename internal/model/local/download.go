package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const stallTimeout = 2 * time.Minute

// FetchDefault downloads the default model from a Hugging Face endpoint, unless the file exists.
func FetchDefault(ctx context.Context, endpoint string, progress io.Writer) error {
	address, err := url.Parse(cmp.Or(endpoint, "https://huggingface.co"))
	if err != nil || address.Host == "" {
		return errors.New("HF_ENDPOINT is not a URL")
	}
	path := DefaultFile()
	err = fetchFile(ctx, address.JoinPath(defaultRepo, "resolve/main", filepath.Base(path)).String(), path, progress)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may contain a password or a signed query
	}
	if err != nil {
		return fmt.Errorf("downloading %s from %s: %w\n"+
			"  try again, set HF_ENDPOINT to a mirror, or use a file of your own with --model local/FILE.gguf",
			defaultRepo, address.Host, err)
	}
	return nil
}

// fetchFile downloads address to path. It resumes a partial download, and creates path only after verification.
func fetchFile(ctx context.Context, address, path string, progress io.Writer) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked {
		fmt.Fprintln(progress, "waiting for another patchbay's download")
		if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	partialPath := path + ".part"
	checksum, err := downloadRemainder(ctx, address, partialPath, progress)
	if err != nil {
		return err
	}
	if err := verifyFile(partialPath, checksum); err != nil {
		return errors.Join(err, os.Remove(partialPath))
	}
	return os.Rename(partialPath, path)
}

// downloadRemainder appends the missing bytes to path, and returns the SHA-256 that the hub reports, if any.
func downloadRemainder(ctx context.Context, address, path string, progress io.Writer) (checksum string, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	defer file.Close()
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	offset = max(offset-1, 0) // keeps the range non-empty when the file is already complete

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stallTimer := time.AfterFunc(stallTimeout,
		func() { cancel(fmt.Errorf("no data was received for %v", stallTimeout)) })
	defer stallTimer.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusPartialContent:
	case http.StatusOK:
		offset = 0
	case http.StatusRequestedRangeNotSatisfiable:
		return "", errors.Join(errors.New("the file has changed since the download began"), file.Truncate(0))
	default:
		return "", fmt.Errorf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	// The checksum is in a header of the redirect to the file.
	for hop := response; hop != nil; hop = hop.Request.Response {
		if tag := strings.Trim(hop.Header.Get("X-Linked-Etag"), `W/"`); len(tag) == hex.EncodedLen(sha256.Size) {
			checksum = tag
		}
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return "", err
	}
	if err := file.Truncate(offset); err != nil {
		return "", err
	}
	bar := newProgressBar(progress, DefaultName, offset, response.ContentLength,
		func() { stallTimer.Reset(stallTimeout) })
	defer bar.finish()
	if _, err := io.Copy(io.MultiWriter(file, bar), response.Body); err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return checksum, file.Sync()
}

func verifyFile(path, checksum string) error {
	if CheckFile(path) != nil {
		return errors.New("the download is not a GGUF file")
	}
	if checksum == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if !strings.EqualFold(hex.EncodeToString(hash.Sum(nil)), checksum) {
		return errors.New("the download does not match its checksum")
	}
	return nil
}
