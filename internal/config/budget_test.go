package config

import "testing"

func TestBudgetsAreReadWithTheirUnits(t *testing.T) {
	for given, want := range map[string]string{
		"1.5MW, example.com/rack:30 kW,rack=a:900W": "1500000W,example.com/rack:30000W,rack=a:900W",
		"rack:16.1kW,rack=a:1.250kW,900.4W":         "rack:16100W,rack=a:1250W,900W",
		"20.000W":                                   "", "rack:20,000W": "", "30": "", "0W": "", "NaNW": "", "-1kW": "", "30mW": "", ":1kW": "", "rack=:1kW": "", "rack=a b:1kW": "", "rack:1kW,rack:2kW": "",
	} {
		list := commaList[Budget]{new([]Budget), addBudget}
		if err := list.Set(given); (err != nil) != (want == "") || err == nil && list.String() != want {
			t.Errorf("%s: got %q and %v, want %q", given, list.String(), err, want)
		}
	}
}
