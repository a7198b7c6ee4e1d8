package logging

import (
	"fmt"

	"go.temporal.io/sdk/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// failedAttempt is the one error of the SDK that needs nobody: the run records
// the attempt and deals with it. Failed polls and reports are only warnings.
const failedAttempt = "Activity error."

// SDK adapts l for client.Options. A quiet logger leaves out expected noise,
// such as failed activity attempts and polls that fail during a hand-over.
func SDK(l *zap.Logger) log.Logger {
	if l == nil {
		l = zap.NewNop()
	}
	return sdkLogger{to: l, quiet: Quiet(l)}
}

type sdkLogger struct {
	to    *zap.Logger
	quiet bool
}

func (l sdkLogger) Debug(msg string, pairs ...any) { l.write(zap.DebugLevel, msg, pairs) }
func (l sdkLogger) Info(msg string, pairs ...any)  { l.write(zap.InfoLevel, msg, pairs) }
func (l sdkLogger) Warn(msg string, pairs ...any)  { l.write(zap.WarnLevel, msg, pairs) }

func (l sdkLogger) Error(msg string, pairs ...any) {
	if !l.quiet || msg != failedAttempt {
		l.write(zap.ErrorLevel, msg, pairs)
	}
}

func (l sdkLogger) write(level zapcore.Level, msg string, pairs []any) {
	entry := l.to.Check(level, msg)
	if entry == nil {
		return
	}
	fields := make([]zap.Field, 0, len(pairs)/2+1)
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		fields = append(fields, zap.Any(fmt.Sprint(pairs[0]), pairs[1]))
	}
	if len(pairs) == 1 {
		fields = append(fields, zap.Any("value", pairs[0]))
	}
	entry.Write(fields...)
}
