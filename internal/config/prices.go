package config

import (
	"regexp"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
)

// Prices turn nodes into money.
type Prices struct {
	// File has the prices of instance types; it may be empty.
	File string
	// Hourly is the flat price of a core, and of a GiB. GPU is that of a GPU.
	Hourly   model.PerResource[float64]
	GPU      float64
	Currency string
}

// Placeholders reports whether the user has left at its default the flat price of CPU or memory, and that of a GPU.
func (p *Prices) Placeholders() (sized, gpu bool) {
	defaults := Default().Prices
	return p.Hourly[model.CPU] == defaults.Hourly[model.CPU] || p.Hourly[model.Memory] == defaults.Hourly[model.Memory], p.GPU == defaults.GPU
}

// UsualCurrency is the default.
const UsualCurrency = "USD"

func (p *Prices) settings() []setting {
	return []setting{
		{"prices.file", "price-file", filePath(&p.File), "", "CSV or YAML file with the hourly price of each instance type"},
		{"prices.cpu", "cpu-price", scalar(&p.Hourly[model.CPU], "price", price), "0.032", "price of one core for one hour, on a node that neither the file nor OpenCost knows"},
		{"prices.memory", "memory-price", scalar(&p.Hourly[model.Memory], "price", price), "0.004", "price of one GiB for one hour, on a node that neither the file nor OpenCost knows"},
		{"prices.gpu", "gpu-price", scalar(&p.GPU, "price", price), "0.95", "price of one GPU for one hour, on a node that neither the file nor OpenCost knows"},
		{"prices.currency", "currency", scalar(&p.Currency, "code", currency), UsualCurrency, "currency of the prices; nothing is converted"},
	}
}

var price = within(parseFloat, 0, 1e9, "a price such as 0.032, with a point and no currency sign")

var currencyCode = textThat(regexp.MustCompile(`^[A-Za-z]{3}$`).MatchString, "a three-letter currency code such as EUR")

func currency(s string) (string, error) {
	code, err := currencyCode(s)
	return strings.ToUpper(code), err
}

// Energy turns kWh into money, in the currency of the prices, and into grams of CO2.
type Energy struct{ Price, Carbon float64 }

// Placeholders reports whether the user has left either at its default.
func (e Energy) Placeholders() bool {
	defaults := Default().Energy
	return e.Price == defaults.Price || e.Carbon == defaults.Carbon
}

func (e *Energy) settings() []setting {
	return []setting{
		{"energy.price", "energy-price", scalar(&e.Price, "price", price), "0.137", "price of one kWh, in --currency"},
		{"energy.carbonIntensity", "carbon-intensity", scalar(&e.Carbon, "grams", within(parseFloat, 0, 1e4, "grams of CO2 for a kWh, such as 250")), "437",
			"grams of CO2 that one kWh emits"},
	}
}
