package scrape

import "time"

// Jitter is how far cAdvisor's own timestamps may stretch a measured interval.
const Jitter = 5 * time.Second

// Window is the fewest whole minutes that hold n scrapes at a measured interval.
func Window(n int, every time.Duration) time.Duration {
	return max((time.Duration(n)*lessJitter(every) + time.Minute - 1).Truncate(time.Minute), time.Minute)
}

// RateWindow is the window asked for, if it holds the two scrapes that a rate needs. One that has to grow gets a third, so that one may fail.
func RateWindow(every, asked time.Duration) time.Duration {
	if asked >= 2*lessJitter(every) {
		return asked
	}
	return Window(3, every)
}

func lessJitter(every time.Duration) time.Duration { return every - min(Jitter, every/10) }
