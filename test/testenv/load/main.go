//go:build linux

// Command load is the only program in the real kubelet's image. It uses as much CPU,
// memory and page cache as its flags say; with none it idles, as a pod's sandbox must.
package main

import (
	"bytes"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const mib = 1 << 20

func main() {
	millicores := flag.Int("millicores", 0, "CPU to use, in a thread for each core or part of one")
	memory := flag.Int("memory", 0, "MiB to hold")
	delay := flag.Duration("delay", 0, "how long to run before taking the memory")
	cache := flag.Int("cache", 0, "MiB of page cache to fill, which is usage but not working set")
	listen := flag.String("listen", "", "address of the readiness probe")
	readyFrom := flag.Int("ready-from", 0, "least memory limit, in MiB, under which the probe passes")
	flag.Parse()
	// PID 1 gets only the signals that it asks for.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)

	time.Sleep(*delay)
	held := bytes.Repeat([]byte{1}, *memory*mib)
	if *cache > 0 {
		if err := fillCache(*cache); err != nil {
			log.Fatal(err)
		}
	}
	for left := *millicores; left > 0; left -= 1000 {
		go burn(min(left, 1000))
	}
	if *listen != "" {
		go func() { log.Fatal(http.ListenAndServe(*listen, readiness(*readyFrom*mib))) }()
	}
	<-stop
	runtime.KeepAlive(held)
}

func burn(millicores int) {
	const period = 100 * time.Millisecond
	busy := period * time.Duration(millicores) / 1000
	for {
		for start := time.Now(); time.Since(start) < busy; {
			runtime.Gosched()
		}
		time.Sleep(period - busy)
	}
}

func fillCache(size int) error {
	file, err := os.Create("/cache")
	if err != nil {
		return err
	}
	// Holes cost no I/O, and unlike written pages are never activated for being dirty when the machine reclaims.
	if err := file.Truncate(int64(size) * mib); err != nil {
		return err
	}
	go keepCached(file, size*mib)
	return nil
}

// keepCached reads in the file again and again, since the machine may drop its cache at any time. Active pages are
// part of the working set, so it uses read-ahead, and first has the kernel forget them: one seen to come back is activated.
func keepCached(file *os.File, size int) {
	// The kernel reads no more than its read-ahead window for one call.
	const window = 128 << 10
	for ; ; time.Sleep(time.Second) {
		for offset := 0; offset < size; offset += window {
			for _, advice := range []int{unix.FADV_DONTNEED, unix.FADV_WILLNEED} {
				if err := unix.Fadvise(int(file.Fd()), int64(offset), window, advice); err != nil {
					log.Fatal(err)
				}
			}
		}
	}
}

func readiness(leastLimit int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
			text, _ := os.ReadFile(path) // Only one of the two exists.
			if limit, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil && limit < leastLimit {
				http.Error(w, "too little memory", http.StatusServiceUnavailable)
			}
		}
	}
}
