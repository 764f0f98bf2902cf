package model

import "strconv"

// QoSLevel is Volcano's rank of a pod, from -1 to 2.
type QoSLevel int

// ParseQoSLevel reads a number or one of Volcano's names. Any other text is level 0, as it is to Volcano.
func ParseQoSLevel(text string) (level QoSLevel, ok bool) {
	switch text {
	case "BE":
		return -1, true
	case "LS":
		return 1, true
	case "LC", "HLS":
		return 2, true
	}
	if n, err := strconv.Atoi(text); err == nil && n >= -1 && n <= 2 {
		return QoSLevel(n), true
	}
	return 0, false
}

// Name is the spelling that Volcano understands: it reads every number as 0.
func (l QoSLevel) Name() string { return [...]string{"BE", "0", "LS", "LC"}[l+1] }
