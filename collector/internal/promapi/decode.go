package promapi

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"

	jsoniter "github.com/json-iterator/go"
	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"
)

// decoding takes the ordinary replies to queries away from client_golang, which then finds an empty body.
type decoding struct {
	api.Client
	result *result
}

func (d *decoding) Do(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	response, body, err := d.Client.Do(ctx, req)
	if err == nil && response.StatusCode == http.StatusOK {
		if d.result = decode(body); d.result != nil {
			body = nil
		}
	}
	return response, body, err
}

// result is a successful reply to a query.
type result struct {
	series   prom.Matrix
	warnings v1.Warnings
}

// decode reads an ordinary reply in one pass, where client_golang takes several for each point.
// For any other it returns nil, and leaves the verdict to client_golang.
func decode(body []byte) *result {
	d := decoder{Iterator: jsoniter.ParseBytes(jsoniter.ConfigFastest, body)}
	var r result
	var status, resultType string
	d.ReadObjectCB(func(_ *jsoniter.Iterator, field string) bool {
		switch field {
		case "status":
			status = d.ReadString()
		case "warnings":
			d.ReadVal(&r.warnings)
		case "data":
			resultType, r.series = d.data()
		default:
			d.Skip()
		}
		return d.Error == nil
	})
	whole := d.Error == nil && d.WhatIsNext() == jsoniter.InvalidValue && errors.Is(d.Error, io.EOF)
	if !whole || status != "success" || resultType != "matrix" && resultType != "vector" {
		return nil
	}
	return &r
}

type decoder struct {
	*jsoniter.Iterator
	// points is reused, so that each series is allocated once at its full length.
	points []prom.SamplePair
}

func (d *decoder) data() (resultType string, all prom.Matrix) {
	d.ReadObjectCB(func(_ *jsoniter.Iterator, field string) bool {
		switch field {
		case "resultType":
			resultType = d.ReadString()
		case "result":
			d.ReadArrayCB(func(*jsoniter.Iterator) bool {
				all = append(all, d.series())
				return d.Error == nil
			})
		default:
			d.Skip()
		}
		return d.Error == nil
	})
	return resultType, all
}

func (d *decoder) series() *prom.SampleStream {
	s := &prom.SampleStream{Metric: prom.Metric{}}
	d.points = d.points[:0]
	d.ReadObjectCB(func(_ *jsoniter.Iterator, field string) bool {
		switch field {
		case "metric":
			d.ReadObjectCB(func(_ *jsoniter.Iterator, name string) bool {
				s.Metric[prom.LabelName(name)] = prom.LabelValue(d.ReadString())
				return d.Error == nil
			})
		case "value":
			d.point(nil)
		case "values":
			d.ReadArrayCB(d.point)
		default:
			d.Skip()
		}
		return d.Error == nil
	})
	if len(d.points) == 0 {
		d.ReportError("series", "no points")
	}
	s.Values = append(s.Values, d.points...)
	return s
}

// point reads [seconds, "value"].
func (d *decoder) point(*jsoniter.Iterator) bool {
	if !d.ReadArray() {
		d.ReportError("point", "empty")
		return false
	}
	at := prom.Time(math.Round(d.ReadFloat64() * 1000))
	if !d.ReadArray() {
		d.ReportError("point", "no value")
		return false
	}
	v, err := strconv.ParseFloat(string(d.ReadStringAsSlice()), 64)
	if err != nil || d.ReadArray() {
		d.ReportError("point", "not one number")
	}
	d.points = append(d.points, prom.SamplePair{Timestamp: at, Value: prom.SampleValue(v)})
	return d.Error == nil
}
