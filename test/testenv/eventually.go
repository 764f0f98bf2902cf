package testenv

import (
	"testing"
	"time"
)

// patience only bounds a test that is failing anyway, so it allows for a busy machine.
const patience = 90 * time.Second

// Eventually waits until a condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll(t, what, 25*time.Millisecond, patience, holds)
}

// Patiently is Eventually for what takes minutes of real time, such as gathering samples.
func Patiently(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll(t, what, 250*time.Millisecond, 3*patience, holds)
}

func poll(t testing.TB, what string, every, limit time.Duration, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(every) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
