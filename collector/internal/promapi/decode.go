package promapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	prom "github.com/prometheus/common/model"
)

// envelope is what every reply of the API has around its data.
type envelope struct {
	Status, Error string
	Warnings      []string
	// IsPartial is VictoriaMetrics' warning.
	IsPartial bool
}

// decode is used in place of client_golang's decoder, which parses each point several times over.
func decode[T any](body []byte) (envelope, T, error) {
	var reply struct {
		envelope
		Data T
	}
	err := json.Unmarshal(body, &reply)
	return reply.envelope, reply.Data, err
}

// queryResult is the data of a reply to a query. A vector's series have a Value, and a matrix's have Values.
type queryResult struct {
	ResultType string
	Result     []*struct {
		Metric        prom.Metric
		Value, Values points
	}
}

func (c *Client) matrix(r queryResult) (matrix prom.Matrix, err error) {
	if r.ResultType != "matrix" && r.ResultType != "vector" {
		return nil, c.notPrometheus("a reply without series")
	}
	for _, series := range r.Result {
		if series == nil {
			return nil, c.errorf(Failed, "answered with null for a series")
		}
		if series.Metric == nil {
			series.Metric = prom.Metric{}
		}
		if series.Values = append(series.Values, series.Value...); len(series.Values) > 0 {
			matrix = append(matrix, &prom.SampleStream{Metric: series.Metric, Values: series.Values})
		}
	}
	return matrix, nil
}

type points []prom.SamplePair

// UnmarshalJSON reads one [seconds, "value"], or a list of them. The text is known to be valid JSON.
func (p *points) UnmarshalJSON(text []byte) error {
	*p = make(points, 0, bytes.Count(text, []byte("]")))
	for point := range strings.SplitSeq(string(text), "]") {
		if point = strings.TrimLeft(point, ",[ \t\r\n"); point == "" || point == "null" {
			continue
		}
		first, second, _ := strings.Cut(point, ",")
		seconds, timeErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
		value, valueErr := strconv.ParseFloat(strings.Trim(strings.TrimSpace(second), `"`), 64)
		if err := errors.Join(timeErr, valueErr); err != nil {
			return err
		}
		*p = append(*p, prom.SamplePair{Timestamp: prom.Time(math.Round(seconds * 1000)), Value: prom.SampleValue(value)})
	}
	return nil
}
