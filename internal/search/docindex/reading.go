package docindex

import (
	"regexp"
	"strings"
	"time"
)

// plain normalizes a number or a date that can be read in only one way, as in 1250.50 or 2026-03-04. It returns
// any other value as it is.
func plain(value string) string {
	if len(value) > maxReadingBytes || !strings.ContainsAny(value, "0123456789") || number.MatchString(value) {
		return value
	}
	if isoDate.MatchString(value) {
		return strings.Replace(value, " ", "T", 1)
	}
	// Each kind of space becomes a plain one.
	spaced := strings.Join(strings.Fields(value), " ")
	for _, readings := range []map[string]bool{numberReadings(spaced), dateReadings(spaced)} {
		for reading := range readings {
			if len(readings) == 1 {
				return reading
			}
		}
	}
	return value
}

const maxReadingBytes = 64

// A notation is one way to write numbers.
type notation struct {
	pattern        *regexp.Regexp
	group, decimal string
}

func newNotation(group, decimal string) notation {
	g, d := regexp.QuoteMeta(group), regexp.QuoteMeta(decimal)
	whole := `0|[1-9]\d*|[1-9]\d{0,2}(` + g + `\d{3})+`
	if group == "," {
		whole += `|[1-9]\d?(,\d\d)+,\d{3}` // as in India
	}
	return notation{regexp.MustCompile(`^(` + whole + `)(` + d + `\d+)?$`), group, decimal}
}

var (
	notations = []notation{
		newNotation(",", "."), newNotation(".", ","), newNotation(" ", "."), newNotation(" ", ","), newNotation("'", "."), newNotation("’", "."),
	}
	// amount finds the sign and the digits, on either side of a currency's symbol.
	amount = regexp.MustCompile(`^([-−+]?)(?:\p{Sc} ?)?([-−]?)([\d.,'’ ]*\d)(?: ?\p{Sc})?$`)
)

func numberReadings(value string) map[string]bool {
	parts := amount.FindStringSubmatch(value)
	if parts == nil || parts[1] != "" && parts[2] != "" {
		return nil
	}
	sign, digits := strings.NewReplacer("−", "-", "+", "").Replace(parts[1]+parts[2]), parts[3]
	if strings.HasPrefix(digits, ".") {
		digits = "0" + digits
	}
	readings := map[string]bool{}
	for _, n := range notations {
		if n.pattern.MatchString(digits) {
			readings[sign+strings.Replace(strings.ReplaceAll(digits, n.group, ""), n.decimal, ".", 1)] = true
		}
	}
	return readings
}

var (
	timeOfDay = regexp.MustCompile(`(?i)(?:,? |T)(\d\d?:\d\d(?::\d\d)?) ?([ap]m)?$`)
	// dateFiller matches what adds nothing to a date: a weekday, and the ending of an ordinal.
	dateFiller    = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b(?: of)?|\b(sep)t\b`)
	dateSeparator = regexp.MustCompile(`[-/., 年月日]+`)
	// A year of two digits could be a day, so no layout has one.
	dayLayouts  = []string{"2006 1 2", "2 1 2006", "1 2 2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2"}
	timeLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM"}
)

func dateReadings(value string) map[string]bool {
	var clock string
	if at := timeOfDay.FindStringSubmatch(value); at != nil {
		for _, layout := range timeLayouts {
			if t, err := time.Parse(layout, at[1]+strings.ToUpper(at[2])); err == nil {
				clock = t.Format("T15:04" + strings.Repeat(":05", strings.Count(layout, ":")-1))
				value = strings.TrimSuffix(value, at[0])
			}
		}
	}
	value = strings.TrimSpace(dateSeparator.ReplaceAllString(dateFiller.ReplaceAllString(value, "$1$2"), " "))
	readings := map[string]bool{}
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout, value); err == nil {
			readings[t.Format(time.DateOnly)+clock] = true
		}
	}
	for _, layout := range []string{"Jan 2006", "January 2006"} {
		if t, err := time.Parse(layout, value); err == nil && clock == "" {
			readings[t.Format("2006-01")] = true
		}
	}
	return readings
}
