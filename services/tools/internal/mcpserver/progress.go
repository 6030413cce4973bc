package mcpserver

import (
	"math"

	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// A call's client gets at most progressBurst reports at once, and progressRate a second after that.
const (
	progressBurst = 32
	progressRate  = 10
)

// relay passes news to send, with the protocol's rule that progress always grows. Report never
// blocks: what a slow client has no room for is dropped. Nothing is sent once flush has returned.
func relay(send func(call.Progress)) (report func(call.Progress), flush func()) {
	queue, over, sent := make(chan call.Progress, progressBurst), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(sent)
		last := math.Inf(-1)
		pass := func(news call.Progress) {
			if news.Done <= last {
				whole, part := math.Modf(last)
				news.Done = max(whole+math.Round(part*1000+1)/1000, math.Nextafter(last, math.MaxFloat64))
			}
			if news.Total < news.Done {
				news.Total = 0
			}
			last = news.Done
			send(news)
		}
		for {
			select {
			case news := <-queue:
				pass(news)
			case <-over:
				for range len(queue) {
					pass(<-queue)
				}
				return
			}
		}
	}()
	limiter := rate.NewLimiter(progressRate, progressBurst)
	report = func(news call.Progress) {
		if limiter.Allow() {
			select {
			case queue <- news:
			default:
			}
		}
	}
	return report, func() {
		close(over)
		<-sent
	}
}
