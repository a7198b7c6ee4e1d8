package plan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeout bounds one attempt of a tool that sets no time-out.
const DefaultTimeout = Duration(30 * time.Second)

// Duration is a time.Duration that is written as text, such as "90s" or "2m".
type Duration time.Duration

// Std returns d as a time.Duration.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		if parsed, err := time.ParseDuration(text); err == nil && parsed >= 0 {
			*d = Duration(parsed)
			return nil
		}
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return fmt.Errorf("%s is not a duration, as the largest unit is the hour: write %dh", data, days*24)
		}
	}
	return fmt.Errorf("%s is not a duration: write a number with a unit, such as 30s, 5m or 72h", data)
}
