package promapi

import (
	"encoding/json"
	"errors"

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
		// Lifted stands for Values that liftPoints has taken out.
		Lifted *uint
	}
}

func decodeQuery(body []byte) (envelope, queryResult, error) {
	rest, lifted := liftPoints(body)
	e, result, err := decode[queryResult](rest)
	for _, series := range result.Result {
		switch {
		case series == nil || series.Lifted == nil:
		case *series.Lifted >= uint(len(lifted)):
			return e, result, errors.New(`a series has the unknown key "lifted"`)
		default:
			series.Values = lifted[*series.Lifted]
		}
	}
	return e, result, err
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
