package podsize

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// The wait before a denied raise is tried again doubles from the first to the longest.
const (
	firstRetry   = 10 * time.Second
	longestRetry = 5 * time.Minute
)

// denial is the API server's answer that there is no room to raise some values.
type denial struct {
	values Values
	why    model.Note
}

// overQuota finds the list of what a quota has no room for, such as "limits.memory=1Gi,requests.cpu=500m".
var overQuota = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: `)

func denialOf(err error) (d denial, denied bool) {
	if !apierrors.IsForbidden(err) {
		return d, false
	}
	message := err.Error()
	// Kubernetes 1.36 and later check a resize against the node's allocatable.
	if apierrors.HasStatusCause(err, "NodeCapacity") {
		for _, r := range model.AllResources {
			d.values.Requests[r] = strings.Contains(message, r.String()+", requested: ")
		}
		if d.values == (Values{}) {
			d.values = AllRequests
		}
		d.why = guard.Skip(model.CodeNodeSize, "%s", message)
		return d, true
	}
	match := overQuota.FindStringSubmatch(message)
	if match == nil {
		return d, false
	}
	for amount := range strings.SplitSeq(match[1], ",") {
		name, _, _ := strings.Cut(amount, "=")
		for _, r := range model.AllResources {
			switch name {
			case r.String(), "requests." + r.String():
				d.values.Requests[r] = true
			case "limits." + r.String():
				d.values.Limits[r] = true
			}
		}
	}
	d.why = guard.Skip(model.CodeQuota, "%s", message)
	return d, true
}

// Denials remembers the raises that the API server has lately had no room for. It is safe for
// concurrent use, and a nil one remembers nothing. A new leader starts afresh, and asks once more.
type Denials struct {
	mu    sync.Mutex
	byPod map[types.UID]denied
	swept time.Time
}

type denied struct {
	denials []denial
	wait    time.Duration
	until   time.Time
}

// Until is when a pod's denied raises are next tried; zero or past if none waits.
func (ds *Denials) Until(pod types.UID) time.Time {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return ds.byPod[pod].until
}

func (ds *Denials) inForce(pod types.UID, now time.Time) []denial {
	if ds == nil {
		return nil
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if d := ds.byPod[pod]; now.Before(d.until) {
		return slices.Clone(d.denials)
	}
	return nil
}

func (ds *Denials) add(pod types.UID, next denial, now time.Time) {
	if ds == nil {
		return
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.byPod == nil {
		ds.byPod = map[types.UID]denied{}
	}
	if now.Sub(ds.swept) > longestRetry {
		ds.swept = now
		maps.DeleteFunc(ds.byPod, func(_ types.UID, d denied) bool { return now.Sub(d.until) > longestRetry })
	}
	d := ds.byPod[pod]
	if !now.Before(d.until) {
		d = denied{wait: min(max(2*d.wait, firstRetry), longestRetry)}
		d.until = now.Add(d.wait)
	}
	d.denials = append(d.denials, next)
	ds.byPod[pod] = d
}
