package manifest

import (
	"fmt"
	"sync/atomic"
)

// Limits on the whole input of one run.
const (
	MaxInputBytes = 64 << 20
	MaxObjects    = 50_000
	// MaxValues bounds memory, which follows the number of values, not their size.
	MaxValues = 4_000_000
	// MaxAliasBytes bounds what YAML aliases expand to.
	MaxAliasBytes = 64 << 20
	MaxDepth      = 500
)

// valueOverhead is what an aliased value counts for, beside its text.
const valueOverhead = 32

var (
	errTooLarge       = fmt.Errorf("the input is larger than the limit of %d MiB", MaxInputBytes>>20)
	errTooManyObjects = fmt.Errorf("the input has more than the limit of %d objects", MaxObjects)
	errTooManyValues  = fmt.Errorf("the input has more than the limit of %d million values", MaxValues/1_000_000)
	errTooManyAliases = fmt.Errorf("YAML aliases contain themselves, or expand to more than the limit of %d MiB", MaxAliasBytes>>20)
	errTooDeep        = fmt.Errorf("values are nested deeper than the limit of %d levels", MaxDepth)
)

// budget is what the documents of one run have used up, while they are parsed in parallel.
type budget struct {
	objects, aliasBytes atomic.Int64
}

// estimateValues counts the marks that introduce a value. The YAML parser
// cannot be stopped halfway through a document, so this has to come first.
func estimateValues(text []byte) int {
	count := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80 {
				count++
			}
		}
	}
	return count
}
