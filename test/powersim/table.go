package powersim

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// readTable groups a CSV file's rows by the key columns. A row holds the number columns, and each group is sorted.
func readTable(path string, keys, numbers []string) (map[string][][]float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the curves (docs/benchmarks.md lists the files): %w", err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if len(records) < 2 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	column := map[string]int{}
	for _, name := range slices.Concat(keys, numbers) {
		if column[name] = slices.Index(records[0], name); column[name] < 0 {
			return nil, fmt.Errorf("%s has no column %s", path, name)
		}
	}

	groups := map[string][][]float64{}
	for i, record := range records[1:] {
		var parts []string
		for _, name := range keys {
			parts = append(parts, record[column[name]])
		}
		var row []float64
		for _, name := range numbers {
			text := record[column[name]]
			v, err := strconv.ParseFloat(text, 64)
			if err != nil || v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
				return nil, fmt.Errorf("%s, line %d: %s is %q, not a number from 0 up", path, i+2, name, text)
			}
			row = append(row, v)
		}
		key := strings.Join(parts, "/")
		groups[key] = append(groups[key], row)
	}
	for _, rows := range groups {
		slices.SortFunc(rows, slices.Compare)
	}
	return groups, nil
}
