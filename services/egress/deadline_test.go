package egress

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheLastReadDeadlineCounts(t *testing.T) {
	const none, hangUp = time.Duration(0), time.Hour
	for name, deadlines := range map[string][]time.Duration{
		"one":            {time.Minute},
		"put off":        {time.Second, time.Minute},
		"brought nearer": {time.Minute, time.Second},
		"past":           {time.Minute, -time.Second},
		"after a past":   {-time.Second, time.Minute},
		"cleared":        {time.Second, none},
		"as net/http":    {30 * time.Second, none, -time.Second, none, 5 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			defer time.AfterFunc(hangUp, func() { _ = theirs.Close() }).Stop()
			d, began := readDeadline{socket: ours}, time.Now()
			defer d.close()
			want := hangUp
			for _, after := range deadlines {
				deadline := began.Add(after)
				if want = max(after, 0); after == none {
					deadline, want = time.Time{}, hangUp
				}
				if err := d.set(deadline); err != nil {
					t.Fatal(err)
				}
			}
			_, err := ours.Read(make([]byte, 1))
			if took := time.Since(began); took != want || errors.Is(err, os.ErrDeadlineExceeded) == (want == hangUp) {
				t.Errorf("%s: the read ended after %v with %v, want %v", name, took, err, want)
			}
		})
	}
}
