package manifest

import (
	"fmt"
	"strings"
)

// didYouMean suggests the choice that word is a slip for, or else lists them all.
func didYouMean(word string, choices ...string) string {
	best, bestDistance := "", 3
	for _, choice := range choices {
		if distance := editDistance(strings.ToLower(word), strings.ToLower(choice)); distance < bestDistance {
			best, bestDistance = choice, distance
		} else if best == "" && len(word) > 3 && strings.Contains(choice, word) {
			best = choice
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
