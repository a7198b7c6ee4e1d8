// Package logging builds the one zap logger that planward, the Temporal SDK
// and the embedded server all write to.
package logging

import (
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// New returns a logger that writes lines of text to w at level: debug, info,
// warn or error. The empty level is quiet: it shows only what a user must act
// on, which is errors other than those that Temporal recovers from by itself.
func New(w io.Writer, level string) (*zap.Logger, error) {
	least, ok := levels[strings.ToLower(strings.TrimSpace(level))]
	if !ok {
		return nil, fmt.Errorf("unknown log level %q: use debug, info, warn or error", level)
	}
	format := zap.NewDevelopmentEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.Lock(zapcore.AddSync(w)), least)
	return zap.New(textCore{Core: core, quiet: strings.TrimSpace(level) == ""}), nil
}

var levels = map[string]zapcore.Level{
	"":      zap.ErrorLevel,
	"debug": zap.DebugLevel,
	"info":  zap.InfoLevel,
	"warn":  zap.WarnLevel,
	"error": zap.ErrorLevel,
}

// Quiet reports whether l is nil, discards everything, or came from New with
// the empty level.
func Quiet(l *zap.Logger) bool {
	if l == nil || !l.Core().Enabled(zap.ErrorLevel) {
		return true
	}
	core, ok := l.Core().(textCore)
	return ok && core.quiet
}
