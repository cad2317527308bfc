package manifest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	isoDurationPattern = regexp.MustCompile(strings.ReplaceAll(
		`^p(?:(N)y)?(?:(N)m)?(?:(N)w)?(?:(N)d)?(?:t(?:(N)h)?(?:(N)m)?(?:(N)s)?)?$`, "N", `\d+(?:[.,]\d+)?`))
	bareNumberPattern = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// isoUnits follows the groups of isoDurationPattern. Years and months are
// Gregorian averages, as in krane.
var isoUnits = [...]time.Duration{
	31556952 * time.Second, 2629746 * time.Second, 7 * 24 * time.Hour, 24 * time.Hour,
	time.Hour, time.Minute, time.Second,
}

// ParseDuration reads Go's durations (1h30m, 500ms) and ISO 8601's (PT5M, P1D), in any case.
func ParseDuration(text string) (time.Duration, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if bareNumberPattern.MatchString(lower) {
		return 0, fmt.Errorf("%q has no unit; write %ss for seconds", text, lower)
	}
	if strings.HasPrefix(lower, "-") {
		return 0, fmt.Errorf("%q is negative", text)
	}
	if duration, err := time.ParseDuration(lower); err == nil {
		return duration, nil
	}
	if !strings.HasPrefix(lower, "p") {
		lower = "pt" + lower
	}
	parts := isoDurationPattern.FindStringSubmatch(lower)
	if parts == nil || lower == "p" || strings.HasSuffix(lower, "t") {
		return 0, fmt.Errorf("%q is not a duration; write one like 90s, 5m, 1h30m, PT5M or P1D", text)
	}
	total := 0.0
	for i, part := range parts[1:] {
		if part != "" {
			amount, _ := strconv.ParseFloat(strings.Replace(part, ",", ".", 1), 64) // out of range is +Inf
			total += amount * float64(isoUnits[i])
		}
	}
	if total >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too long", text)
	}
	return time.Duration(math.Round(total)), nil
}
