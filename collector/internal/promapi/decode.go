package promapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"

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
		Metric prom.Metric
		Value  *point
		Values []point
	}
}

func (c *Client) matrix(r queryResult) (matrix prom.Matrix, err error) {
	if r.ResultType != "matrix" && r.ResultType != "vector" {
		return nil, c.notPrometheus("a reply without series")
	}
	for _, series := range r.Result {
		if series == nil || series.Metric == nil {
			return nil, c.errorf(Failed, "answered with null for a series")
		}
		if series.Value != nil {
			series.Values = []point{*series.Value}
		}
		values := make([]prom.SamplePair, len(series.Values))
		for i, p := range series.Values {
			values[i] = prom.SamplePair(p)
		}
		if len(values) > 0 {
			matrix = append(matrix, &prom.SampleStream{Metric: series.Metric, Values: values})
		}
	}
	return matrix, nil
}

type point prom.SamplePair

// UnmarshalJSON reads [seconds, "value"].
func (p *point) UnmarshalJSON(text []byte) error {
	first, second, _ := bytes.Cut(text, []byte(","))
	seconds, timeErr := strconv.ParseFloat(string(bytes.Trim(first, "[ \t\r\n")), 64)
	value, valueErr := strconv.ParseFloat(string(bytes.Trim(second, "\"] \t\r\n")), 64)
	p.Timestamp, p.Value = prom.Time(math.Round(seconds*1000)), prom.SampleValue(value)
	return errors.Join(timeErr, valueErr)
}
