package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/pkg/report/internal/mask"
)

func TestMask(t *testing.T) {
	const key = "-----BEGIN KEY-----\nMIIEvQIBADANBg\nmetadata:\n  }\n-----END KEY-----\n"
	for _, c := range []struct{ name, values, text, want string }{
		{"anywhere", "hunter22", "url=db://u:hunter22@h xhunter22x", "url=db://u:***@h x***x"},
		{"six digits", "493817", "PIN493817 14938170", "PIN*** 1***0"},
		{"four digits as a word", "4938", "pin4938, not 149380", "pin***, not 149380"},
		{"five letters as a word", "admin", "admin, not administer", "***, not administer"},
		{"trivial", "1|abc|true|Production|    ", "1 abc true Production    MQ==", "1 abc true Production    MQ=="},
		{"trailing newline", "hunter22\n", "hunter22 aHVudGVyMjIK aHVudGVyMjI=", "*** *** ***"},
		{"unpadded base64", "hunter22", "aHVudGVyMjI.", "***."},
		{"quoted", `a"b\c<d`, `"a\"b\\c<d" "a\"b\\c\u003cd"`, `"***" "***"`},
		{"single quotes", "it's mine", `'it''s mine' 'it'\''s mine'`, `'***' '***'`},
		{"in a URL", "p@ss w/rd", "u:p%40ss+w%2Frd@h", "u:***@h"},
		{"one line of many", key, "bad line MIIEvQIBADANBg in metadata: }", "bad line *** in metadata: }"},
		{"many lines in JSON", key, fmt.Sprintf("%q", key), `"***\n"`},
		{"one inside another", "secret|secret-and-more", "secret-and-more", "***"},
		{"overlapping", "abcdefgh|efghijkl", "-abcdefghijkl-", "-***-"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var set mask.Set
			set.Add(strings.Split(c.values, "|")...)
			if got := set.Mask(c.text); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestThousandsOfValuesWithOnePrefix(t *testing.T) {
	var set mask.Set
	var text strings.Builder
	for i := range 5000 {
		value := fmt.Sprintf("password-%d!", i)
		set.Add(value)
		if got := set.Mask(value); got != mask.Hidden {
			t.Fatalf("a value added after the first use gave %q", got)
		}
		text.WriteString(value + " ")
	}
	if set.Mask(text.String()) != strings.Repeat("*** ", 5000) {
		t.Error("some values were left")
	}
}
