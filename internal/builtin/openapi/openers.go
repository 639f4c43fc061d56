package openapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// A fileOpener opens one file of a description, and returns its final URL after redirects.
type fileOpener func(*url.URL) (io.ReadCloser, *url.URL, error)

// newDirectoryOpener opens only files under directory. urlPrefix is the path of directory in a file URL.
func newDirectoryOpener(directory, urlPrefix string) fileOpener {
	return func(fileURL *url.URL) (io.ReadCloser, *url.URL, error) {
		relativePath, isInside := strings.CutPrefix(fileURL.Path, urlPrefix)
		if !isInside {
			return nil, nil, errOutsideRoot
		}
		root, err := os.OpenRoot(directory)
		if err != nil {
			return nil, nil, err
		}
		defer root.Close()
		info, err := root.Stat(relativePath)
		if err != nil {
			return nil, nil, err
		}
		// The directory may be the home directory, which contains credential files.
		resolvedPath, err := filepath.EvalSymlinks(filepath.Join(directory, relativePath))
		if err != nil || redact.IsSecretFile(resolvedPath) {
			return nil, nil, errors.New("the target is a credential file")
		}
		if !info.Mode().IsRegular() {
			return nil, nil, errors.New("the target is not a regular file")
		}
		file, err := root.Open(relativePath)
		return file, fileURL, err
	}
}

// newHTTPOpener opens files over HTTP. Only the first request, for the user's URL, may redirect to another origin.
func newHTTPOpener(ctx context.Context, config *serverConfig) fileOpener {
	client := &http.Client{Timeout: time.Minute, CheckRedirect: redirectWithoutCredentials}
	return func(fileURL *url.URL) (io.ReadCloser, *url.URL, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, fileURL.String(), nil)
		if err != nil {
			return nil, nil, webapi.StripURL(err)
		}
		// The headers are credentials for the API, and a description is often hosted on another origin.
		if config.baseURL != nil && webapi.IsSameOrigin(fileURL, config.baseURL) {
			request.Header, _ = config.auth.expandHeaders()
		}
		if len(request.Header) > 0 || fileURL.User != nil {
			if err := config.auth.checkPlainHTTP(ctx, fileURL.String(), nil); err != nil {
				return nil, nil, err
			}
		}
		response, err := client.Do(request)
		client.CheckRedirect = webapi.FollowSameOriginRedirects
		if err != nil {
			return nil, nil, webapi.StripURL(err)
		}
		status := response.StatusCode
		if status == http.StatusOK {
			return response.Body, response.Request.URL, nil
		}
		_ = response.Body.Close()
		if status == http.StatusUnauthorized || status == http.StatusForbidden {
			return nil, nil, fmt.Errorf(
				"HTTP %d; --header is sent for a description only if --base-url has the same origin", status)
		}
		return nil, nil, fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	}
}
