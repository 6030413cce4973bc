package mcpserver

import (
	"crypto/tls"
	"net"
	"testing"
	"testing/synctest"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

func TestWhichHostsAndOriginsAreTaken(t *testing.T) {
	loopback, public := &net.TCPAddr{IP: net.IPv6loopback, Port: 7590}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 7590}
	for _, c := range []struct {
		local   net.Addr
		secure  *tls.ConnectionState
		host    string
		origins []string
		taken   bool
	}{
		{loopback, nil, "[::1]:7590", nil, true},
		{loopback, nil, "LOCALHOST", []string{"http://localhost"}, true},
		{loopback, nil, "localhost:7590", []string{"http://localhost:3000"}, false},
		{loopback, nil, "localhost.evil.example", nil, false},
		{loopback, nil, "127.0.0.1.evil.example:7590", nil, false},
		{loopback, &tls.ConnectionState{}, "tools.example", nil, true},
		{public, nil, "tools.example", []string{"https://tools.example"}, true},
		{public, nil, "tools.example", []string{"https://tools.example", "https://evil.example"}, false},
		{public, nil, "", []string{"null"}, false},
	} {
		if err := checkSite(c.local, c.secure, c.host, c.origins); (err == nil) != c.taken {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestProgressGrowsAndNeverHoldsUpACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []call.Progress
		reading := make(chan struct{})
		report, flush := relay(func(news call.Progress) {
			<-reading
			sent = append(sent, news)
		})
		for i := range 1000 {
			report(call.Progress{Done: []float64{0, 0, 5, 2, 1e308, 1e308}[i%6], Total: 5})
		}
		close(reading)
		flush()
		report(call.Progress{})
		if len(sent) != progressBurst {
			t.Errorf("%d reports were sent", len(sent))
		}
		for i, news := range sent[1:] {
			if news.Done <= sent[i].Done || news.Total != 0 && news.Total < news.Done {
				t.Errorf("%v follows %v", news, sent[i])
			}
		}
	})
}
