package row

import (
	"math"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// NonZero is null for a value whose zero means "not set".
func NonZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Millicores rounds measured CPU up. A measured 0 stays 0; only Missing is null.
func Millicores(a model.Amount) *model.Millicores {
	if a == model.Missing {
		return nil
	}
	return new(a.Millicores())
}

// Bytes is measured memory, or null if it is Missing.
func Bytes(a model.Amount) *model.Bytes {
	if a == model.Missing {
		return nil
	}
	return new(model.Bytes(a))
}

// Labels is never null, so that a query can index it without a check.
func Labels(labels map[string]string) map[string]string {
	if labels == nil {
		return map[string]string{}
	}
	return labels
}

// hundredths rounds to two places, and gives no -0.
func hundredths(v float64) float64 { return math.Round(v*100)/100 + 0 }

func thousandths(v float64) float64 { return math.Round(v*1000) / 1000 }

// asStored is a time as PostgreSQL keeps it.
func asStored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
