package embedded

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.uber.org/zap"

	"github.com/planward/planward/internal/observe/logging"
)

var errFatal = errors.New("fatal error")

// serverLog is the server's logger. The server expects Fatal to end the
// process, which here may have calls in flight, so it ends one goroutine.
type serverLog struct {
	log.Logger
	onFull func()

	failure atomic.Pointer[error]
	over    chan struct{}
	// end closes over, which releases awaitFatal.
	end func()
}

func newServerLog(logger *zap.Logger, onFull func()) *serverLog {
	l := &serverLog{Logger: log.NewNoopLogger(), onFull: onFull, over: make(chan struct{})}
	l.end = sync.OnceFunc(func() { close(l.over) })
	if !logging.Quiet(logger) {
		l.Logger = log.NewZapLogger(logger.Named("server"))
	}
	return l
}

// Error also notices a full quota, which the disk's free space does not show.
func (l *serverLog) Error(msg string, tags ...tag.Tag) {
	if saysFull(causeOf(tags)) {
		l.onFull()
	}
	l.Logger.Error(msg, tags...)
}

func (l *serverLog) Fatal(msg string, tags ...tag.Tag) {
	l.Error(msg, tags...)
	err := fmt.Errorf("%w: %s: %s", errFatal, msg, causeOf(tags))
	l.failure.CompareAndSwap(nil, &err)
	l.end()
	runtime.Goexit()
}

// guard runs fn, and turns a call of Fatal within it into an error.
func (l *serverLog) guard(fn func() error) error {
	done := make(chan error, 1)
	go func() {
		err := errFatal
		defer func() {
			// A sync.OnceValue on the stack turns Fatal's Goexit into a panic.
			if p := recover(); p != nil && l.failure.Load() == nil {
				panic(p)
			}
			done <- err
		}()
		err = fn()
	}()
	err := <-done
	if failure := l.failure.Load(); err != nil && failure != nil {
		return *failure
	}
	return err
}

// awaitFatal returns the server's fatal error, or nil once it is told to stop.
func (l *serverLog) awaitFatal() error {
	<-l.over
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func causeOf(tags []tag.Tag) string {
	for _, t := range tags {
		if t.Key() == "error" {
			return fmt.Sprint(t.Value())
		}
	}
	return ""
}
