package power_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// forecast wants one node for each sensitive pod, and at least one.
func forecast() power.Input {
	in := cluster(config.PolicyForecast, 4)
	in.Config.Queue = config.Queue{Min: 1}
	return in
}

func TestNodesAreReadyBeforeARushForAWeek(t *testing.T) {
	// New York's clocks go forward within the week, and Kolkata's hours begin at half past in UTC.
	for _, name := range []string{"UTC", "America/New_York", "Asia/Kolkata"} {
		in := forecast()
		in.Zone, _ = time.LoadLocation(name)
		var changes []string
		for last, at := "a", time.Date(2026, 3, 6, 0, 0, 0, 0, in.Zone); at.Day() < 16; at = at.Add(5 * time.Minute) {
			if in.At, in.Pods = at.UTC(), nil; at.Format("02 15:04") == "06 09:20" {
				in.Pods = pending(3)
			}
			if now := step(&in); now != last {
				last, changes = now, append(changes, at.Format("02 15:04 ")+now)
			}
		}
		want := []string{"06 09:20 abc", "06 09:35 a"}
		for _, day := range []string{"07", "08", "09", "10", "11", "12", "13"} {
			want = append(want, day+" 08:45 abc", day+" 10:00 a")
		}
		equal(t, name, changes, want)
		equal(t, "what is left", in.State, model.PowerState{Performance: []string{"a"}})
	}
}

func TestADipOrAMovedPodChangesNoNode(t *testing.T) {
	in := forecast()
	for minute := range 120 {
		in.At, in.Pods = monday.Add(time.Duration(minute)*time.Minute), pending(1)
		if minute%10 == 0 {
			in.Pods = pending(2)
		}
		in.Pods[0].Node = in.Nodes[minute%4].Name
		equal(t, in.At.Format(time.TimeOnly), step(&in), "ab")
	}
}

func TestIdleNodesAreDemotedFirst(t *testing.T) {
	for count, want := range map[int]string{3: "acd", 2: "cd", 1: "d"} {
		in := forecast()
		in.Config.Queue.Min, in.State.Performance = count, []string{"a", "b", "c", "d"}
		in.Pods = []model.Pod{{Node: "b", Owners: []model.Ref{{Kind: model.KindDaemonSet}}}, {Node: "c"}, {Node: "d", PowerClass: model.ClassUnknown}}
		equal(t, "performance", step(&in), want)
	}
}

func TestHistoryGathersUnderAnyPolicy(t *testing.T) {
	in := forecast()
	in.Config.Policy, in.Pods = config.PolicyStatic, pending(4)
	step(&in)
	in.Config.Policy, in.Pods, in.At = config.PolicyForecast, nil, monday.AddDate(0, 0, 1)
	plans, _ := power.Partition(in)
	equal(t, "reason", plans[3].Reason, "4 of 4 nodes at full power: the base is 0, and the need is 4 for a pressure of 4"+
		" in the hour from Mon 00:00; this is number 4 by last profile, pods, then density")
}
