package guestconn

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

func TestOnlyAnExcusedGuestMayReadNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, guest := net.Pipe()
		defer guest.Close()
		conn, err := Open(host, true)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		end := conn.Excuse()
		go func() { _, _ = conn.Do(t.Context(), &guestv1.Request{}) }()
		time.Sleep(time.Hour - time.Second)
		end()
		thawed := time.Now()
		<-conn.Closed()
		if after := time.Since(thawed); after < time.Minute || after > 2*time.Minute {
			t.Errorf("the channel closed %v after the excuse had ended", after)
		}
	})
}
