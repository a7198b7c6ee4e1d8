package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeout bounds one attempt of a tool that sets no time-out.
const DefaultTimeout = Duration(30 * time.Second)

// Duration is a time.Duration that is written as text, such as "90s" or "2m".
type Duration time.Duration

func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return time.Duration(d).String() }

func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// leadingDays matches the days that a duration may begin with.
var leadingDays = regexp.MustCompile(`^([0-9]{1,5})d`)

func daysAsHours(text string) string {
	return leadingDays.ReplaceAllStringFunc(text, func(found string) string {
		days, _ := strconv.Atoi(strings.TrimSuffix(found, "d"))
		return strconv.Itoa(24*days) + "h"
	})
}

// UnmarshalJSON implements json.Unmarshaler. Beside Go's units it takes whole days
// of 24 hours, as in "30d" or "1d12h".
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		if parsed, err := time.ParseDuration(daysAsHours(text)); err == nil && parsed >= 0 {
			*d = Duration(parsed)
			return nil
		}
	}
	return fmt.Errorf("%s is not a duration: write a number with a unit, such as 30s, 5m, 72h or 30d", data)
}
