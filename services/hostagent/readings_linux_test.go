package hostagent

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowLedgerGetsTheLatestOfEveryShift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unsent, sent := newUnsentReadings(), make(chan string, 10)
		go unsent.send(t.Context(), func(_ context.Context, readings [][]byte) error {
			sent <- string(bytes.Join(readings, []byte("+")))
			time.Sleep(time.Second)
			return nil
		})
		for turn, reading := range strings.Fields("a1 b1 c1 a2 b2") {
			unsent.put(turn%3, [][]byte{[]byte(reading)})
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		if first, second := <-sent, <-sent; first != "a1" || second != "a2+b2+c1" || len(sent) > 0 {
			t.Errorf("the ledger got %s, %s and %d more", first, second, len(sent))
		}
	})
}
