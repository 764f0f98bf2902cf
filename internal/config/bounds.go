package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tare-k8s/tare/internal/model"
)

// Bounds is what rules and annotations say of one container.
type Bounds struct {
	// Min and Max bound the requests.
	Min, Max   model.Resources
	KeepLimits model.PerResource[bool]
	Exclude    bool
	Ranking    model.Ranking
}

// Set reads the value of one annotation key.
func (b *Bounds) Set(key, value string) (err error) {
	switch value = strings.TrimSpace(value); key {
	case model.KeyMinCPU:
		b.Min.CPU, err = parseCPU(value)
	case model.KeyMaxCPU:
		b.Max.CPU, err = parseCPU(value)
	case model.KeyMinMemory:
		b.Min.Memory, err = parseMemory(value)
	case model.KeyMaxMemory:
		b.Max.Memory, err = parseMemory(value)
	case model.KeyExclude:
		b.Exclude, err = ParseBool(value)
	case model.KeyKeepLimits:
		b.KeepLimits, err = parseResources(value)
	case model.KeyEvictionRanking:
		if b.Ranking = model.Ranking(strings.ToLower(value)); !b.Ranking.Valid() {
			err = fmt.Errorf("%q is not one of low, medium, high, no-eviction", value)
		}
	}
	return err
}

// Validate checks the bounds against each other.
func (b *Bounds) Validate() error {
	for _, r := range model.AllResources {
		if most := b.Max.Get(r); most > 0 && b.Min.Get(r) > most {
			return fmt.Errorf("the least %s, %s, is above the most, %s", r, r.Format(b.Min.Get(r)), r.Format(most))
		}
	}
	return nil
}

// The largest bounds that are taken as meant, and keep the arithmetic far from overflow.
var mostCPU, mostMemory = resource.MustParse("100k"), resource.MustParse("1Pi")

// modest matches the quantities that are quick to read.
var modest = regexp.MustCompile(`^[-+]?[0-9.]{1,32}([a-zA-Z]{1,2}|[eE][-+]?[0-9]{1,2})?$`)

// ParseQuantity is for text that the API server has not checked. Kubernetes' own parser takes minutes over 1e-999999999.
func ParseQuantity(s string) (resource.Quantity, error) {
	if !modest.MatchString(s) {
		return resource.Quantity{}, resource.ErrFormatWrong
	}
	return resource.ParseQuantity(s)
}

func parseCPU(s string) (model.Millicores, error) {
	q, err := ParseQuantity(s)
	if err != nil || q.Sign() <= 0 || q.Cmp(mostCPU) > 0 {
		return 0, fmt.Errorf("%q is not an amount of CPU such as 250m or 2", s)
	}
	return model.Millicores(q.MilliValue()), nil
}

// parseMemory refuses under 1 MiB, which is "512m" or "512" written for 512Mi.
func parseMemory(s string) (model.Bytes, error) {
	q, err := ParseQuantity(s)
	if err != nil || q.CmpInt64(int64(model.MiB)) < 0 || q.Cmp(mostMemory) > 0 {
		return 0, fmt.Errorf("%q is not an amount of memory such as 256Mi or 2Gi", s)
	}
	return model.Bytes(q.Value()), nil
}

// ParseNodeSize reads CPU and memory, as in "16,64Gi".
func ParseNodeSize(s string) (size model.Resources, err error) {
	cpu, memory, both := strings.Cut(s, ",")
	if !both {
		return size, errors.New("give the cores and the memory, such as 16,64Gi")
	}
	if size.CPU, err = parseCPU(strings.TrimSpace(cpu)); err != nil {
		return size, err
	}
	size.Memory, err = parseMemory(strings.TrimSpace(memory))
	return size, err
}

func parseResources(s string) (model.PerResource[bool], error) {
	if both, err := ParseBool(s); err == nil {
		return model.PerResource[bool]{both, both}, nil
	}
	for _, r := range model.AllResources {
		if strings.EqualFold(s, r.String()) {
			return model.PerResource[bool]{model.CPU: r == model.CPU, model.Memory: r == model.Memory}, nil
		}
	}
	return model.PerResource[bool]{}, fmt.Errorf("%q is not one of cpu, memory, true, false", s)
}
