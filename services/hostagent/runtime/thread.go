package runtime

import goruntime "runtime"

// The main thread never exits, so it must never be one of the throwaway ones.
func init() { goruntime.LockOSThread() }

// OnThrowawayThread runs work on a thread that ends with it, and takes along whatever work changed about it.
func OnThrowawayThread(work func() error) error {
	result := make(chan error, 1)
	go func() {
		goruntime.LockOSThread()
		result <- work()
	}()
	return <-result
}
