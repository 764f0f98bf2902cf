package placement

import "fmt"

// Limited reports whether a pod at this rank uses up quota.
func (p *Policy) Limited(rank int) bool {
	return rank < p.Outside() && p.Units[rank].MaxCount != Unlimited
}

// Admits reports whether a rank takes one more pod. counts is from Occupancy.Around.
func (p *Policy) Admits(rank int, counts []int) bool {
	if rank == p.Outside() {
		return !p.Required
	}
	return !p.Limited(rank) || counts[rank] < p.Units[rank].MaxCount
}

// Refusal tells the pod's owner why a rank doesn't admit it.
func (p *Policy) Refusal(rank int) string {
	if rank == p.Outside() {
		return fmt.Sprintf("node(s) are in no unit of ResourcePolicy %s, whose strategy is required", p.Name)
	}
	return fmt.Sprintf("node(s) are in unit %s of ResourcePolicy %s, which has reached its maxCount of %d", p.Units[rank].Name, p.Name, p.Units[rank].MaxCount)
}

// RankScore is 0 outside the units, and from 1 to most in proportion to a unit's priority.
func (p *Policy) RankScore(rank int, most int64) int64 {
	switch {
	case rank == p.Outside():
		return 0
	case p.Units[0].Priority == 0:
		return most
	}
	return 1 + (most-1)*int64(p.Units[rank].Priority)/int64(p.Units[0].Priority)
}
