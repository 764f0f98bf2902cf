package model

import (
	"errors"
	"time"
)

// DefaultShard is the shard of a collector that names none.
const DefaultShard = "default"

// ErrShardConflict says that another collector has some of the namespaces that this one was given.
var ErrShardConflict = errors.New("collectors overlap")

// ShardSlack is how long a run waits for a shard that is behind the others.
const ShardSlack = 5 * time.Minute

// Align chooses a Snapshot's Recent and Behind, given the last minute stored of the cluster and of each namespace.
func Align(watermark, at time.Time, through map[string]time.Time) (recent Span, behind map[string]time.Time) {
	end := RecentSpan(watermark, at).To
	oldest := end.Add(-ShardSlack)
	for namespace, minute := range through {
		switch {
		case minute.Before(oldest):
			if behind == nil {
				behind = map[string]time.Time{}
			}
			behind[namespace] = minute
		case minute.Before(end):
			end = minute
		}
	}
	return RecentSpan(end, at), behind
}
