package plainhttp

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"testing"
)

func lookupFakeIP(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
	records := map[string][]string{
		"intranet.example.com": {"10.1.2.3", "fd00::1"},
		"api.example.com":      {"203.0.113.7"},
		"mixed.example.com":    {"10.1.2.3", "203.0.113.7"},
		"searched":             {"203.0.113.7"},
	}
	for _, record := range records[host] {
		addresses = append(addresses, netip.MustParseAddr(record))
	}
	if addresses == nil {
		return nil, errors.New("no such host")
	}
	return addresses, nil
}

func TestCheckAllowsOnlyPrivateOrListedHosts(t *testing.T) {
	for _, testCase := range []struct {
		url, allowList, proxy string
		expected              bool
	}{
		{url: "https://api.example.com", expected: true},
		{url: "http://LOCALHOST:8080", expected: true},
		{url: "http://[::1]:1", expected: true},
		{url: "http://192.168.1.9", expected: true},
		{url: "http://[::ffff:172.16.0.1]", expected: true},
		{url: "http://100.100.1.1", expected: true},
		{url: "http://intranet.example.com", expected: true},
		{url: "http://gpu-box", expected: true},
		{url: "http://nas.local", expected: true},
		{url: "http://203.0.113.7"},
		{url: "http://[2001:db8::1]"},
		{url: "http://3405803777"},
		{url: "http://api.example.com"},
		{url: "http://mixed.example.com"},
		{url: "http://searched"},
		{url: "http://localhost.example.com"},
		{url: "http://api.example.com:81", allowList: "a.example.com, API.example.com", expected: true},
		{url: "http://api.example.com/v1", allowList: "http://api.example.com:80/v1", expected: true},
		{url: "http://api.example.com:81", allowList: "api.example.com:80"},
		{url: "http://api.example.com", allowList: "example.com,*,1"},
		{url: "http://10.0.0.1", proxy: "http://127.0.0.1:1", expected: true},
		{url: "http://10.0.0.1", proxy: "http://203.0.113.7:3128"},
		{url: "http://api.example.com", proxy: "http://127.0.0.1:1"},
	} {
		getProxy := func(*http.Request) (*url.URL, error) {
			if testCase.proxy == "" {
				return nil, nil
			}
			return url.Parse(testCase.proxy)
		}
		target, _ := url.Parse(testCase.url)
		err := checker{lookupFakeIP, getProxy}.check(t.Context(), target, func(string) string {
			return testCase.allowList
		})
		if (err == nil) != testCase.expected {
			t.Errorf("%+v: error %v", testCase, err)
		}
	}
}
