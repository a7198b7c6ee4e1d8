package logging

import (
	"strconv"
	"strings"
	"unicode"

	"go.uber.org/zap/zapcore"
)

// textCore keeps an entry on one line of plain text. zap writes messages as
// they are, and in fields escapes only ASCII control characters, while either
// may quote a model or a tool.
type textCore struct {
	zapcore.Core
	quiet bool
}

func (c textCore) With(fields []zapcore.Field) zapcore.Core {
	return textCore{Core: c.Core.With(plainFields(fields)), quiet: c.quiet}
}

func (c textCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(e.Level) {
		return checked
	}
	return checked.AddCore(e, c)
}

func (c textCore) Write(e zapcore.Entry, fields []zapcore.Field) error {
	e.Message = escape(e.Message, 0)
	return c.Core.Write(e, plainFields(fields))
}

func plainFields(fields []zapcore.Field) []zapcore.Field {
	out := make([]zapcore.Field, len(fields))
	for i, f := range fields {
		if err, ok := f.Interface.(error); ok && f.Type == zapcore.ErrorType {
			f = zapcore.Field{Key: f.Key, Type: zapcore.StringType, String: err.Error()}
		}
		if f.Type == zapcore.StringType {
			f.String = escape(f.String, ' ')
		}
		out[i] = f
	}
	return out
}

// escape spells out the control and direction characters from first upwards.
func escape(s string, first rune) string {
	hidden := func(r rune) bool {
		return r >= first && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
