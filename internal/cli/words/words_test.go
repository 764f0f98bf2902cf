package words

import (
	"slices"
	"testing"
)

func TestCounted(t *testing.T) {
	for n, want := range []string{"0 pods", "1 pod", "2 pods"} {
		if got := Counted(n, "pod"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJoinSkipsEmptyPartsAndKeepsItsInput(t *testing.T) {
	parts := []string{"", "a", "", "b"}
	if got := Join("; ", parts...); got != "a; b" || !slices.Equal(parts, []string{"", "a", "", "b"}) {
		t.Errorf("got %q, and the parts are now %q", got, parts)
	}
}

func TestWrapBreaksBetweenWordsWhereItCan(t *testing.T) {
	got, want := Wrap("one two three abcdefghijk", 8), []string{"one two", "three", "abcdefgh", "ijk"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
