package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
)

// Prices turn requests into money.
type Prices struct {
	// Hourly is the price of a core, and of a GiB.
	Hourly   model.PerResource[float64]
	Currency string
}

// Placeholders reports whether the user has left a price at its default.
func (p Prices) Placeholders() bool {
	defaults := Default().Prices.Hourly
	return p.Hourly[model.CPU] == defaults[model.CPU] || p.Hourly[model.Memory] == defaults[model.Memory]
}

func (p *Prices) settings() []setting {
	return []setting{
		{"prices.cpu", "cpu-price", scalar(&p.Hourly[model.CPU], "price", price), "0.032", "price of one core for one hour"},
		{"prices.memory", "memory-price", scalar(&p.Hourly[model.Memory], "price", price), "0.004", "price of one GiB for one hour"},
		{"prices.currency", "currency", scalar(&p.Currency, "code", currency), "USD", "currency of the two prices; nothing is converted"},
	}
}

var price = within(parseFloat, 0, 1e9, "a price such as 0.032, with a point and no currency sign")

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

func currency(s string) (string, error) {
	if !currencyCode.MatchString(s) {
		return "", fmt.Errorf("%q is not a three-letter currency code such as EUR", s)
	}
	return strings.ToUpper(s), nil
}
