package extract

import (
	"math"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

var (
	// formatLiteral matches the parts of a number format that are shown as they are, and colours and conditions.
	formatLiteral = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[-+]`)
	// codeFormat matches a format that pads with zeros, such as a postal code's.
	codeFormat = regexp.MustCompile(`^00[-0 \\]*$`)
)

// usePlainFormats has every cell show a date in ISO form, and a number unrounded, with no separators or units.
func usePlainFormats(f *excelize.File) error {
	if f.Styles == nil || f.Styles.CellXfs == nil {
		return nil
	}
	ids := map[string]*int{}
	for i := range len(f.Styles.CellXfs.Xf) {
		style, err := f.GetStyle(i)
		if err != nil {
			return err
		}
		format, keep := plainFormat(style)
		if keep {
			continue
		}
		if format != "" && ids[format] == nil {
			added, err := f.NewStyle(&excelize.Style{CustomNumFmt: &format})
			if err != nil {
				return err
			}
			ids[format] = f.Styles.CellXfs.Xf[added].NumFmtID
		}
		// The library rounds under the General format, and leaves a value alone under one that it does not know.
		if f.Styles.CellXfs.Xf[i].NumFmtID = ids[format]; format == "" {
			f.Styles.CellXfs.Xf[i].NumFmtID = new(math.MaxInt32)
		}
	}
	return nil
}

// plainFormat returns the ISO format for a style of dates, "" for one of numbers, and keep for times of day and codes.
func plainFormat(style *excelize.Style) (format string, keep bool) {
	const date, moment = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
	if style.CustomNumFmt == nil {
		switch id := style.NumFmt; {
		case id == 22:
			return moment, false
		case id >= 18 && id <= 21, id >= 32 && id <= 35, id >= 45 && id <= 47:
			return "", true
		case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58:
			return date, false
		}
		return "", false
	}
	code := formatLiteral.ReplaceAllString(strings.ToLower(*style.CustomNumFmt), "")
	hasTime := strings.ContainsAny(code, "hs") || strings.Contains(code, ":m")
	switch hasDate := strings.ContainsAny(code, "yd") || strings.Contains(code, "mmm"); {
	case hasDate && hasTime:
		return moment, false
	case hasDate:
		return date, false
	}
	return "", hasTime || codeFormat.MatchString(*style.CustomNumFmt)
}
