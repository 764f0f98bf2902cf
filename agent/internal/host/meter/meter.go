// Package meter turns energy counters that wrap, and gauges of power,
// into watts and joules that only rise.
package meter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/agent/internal/device"
)

const micro = 1e6

// Sensor is a device's counter, its gauge, or both; the other is nil.
type Sensor struct {
	ID          string
	Microjoules func() (int64, error)
	// Wrap is where the counter starts over. With 0, a fall is taken for a reset.
	Wrap       int64
	Microwatts func() (int64, error)
}

// Check tells why the sensor can't be read.
func (s Sensor) Check() error {
	_, err := s.sample(time.Time{})
	return err
}

type sample struct {
	at             time.Time
	counted        bool
	counter, gauge int64
	joules         float64
}

func (s Sensor) sample(at time.Time) (sample, error) {
	now := sample{at: at, counted: s.Microjoules != nil}
	var err error
	if now.counted {
		now.counter, err = s.Microjoules()
	}
	if s.Microwatts != nil && err == nil {
		now.gauge, err = s.Microwatts()
	}
	if err != nil {
		return now, fmt.Errorf("measure %s: %w", s.ID, err)
	}
	return now, nil
}

// spent is the joules between two samples.
func (s Sensor) spent(last, now sample) float64 {
	switch {
	case !last.counted || !now.counted:
		return float64(last.gauge+now.gauge) / 2 / micro * now.at.Sub(last.at).Seconds()
	case now.counter >= last.counter:
		return float64(now.counter-last.counter) / micro
	case s.Wrap >= last.counter:
		return float64(s.Wrap-last.counter+now.counter) / micro
	default:
		return float64(now.counter) / micro
	}
}

// Meter is a device.Meter. Its joules count from its first reading of each device.
type Meter struct {
	sensors func() []Sensor
	clock   clock.PassiveClock
	last    map[string]sample
}

// New asks for the sensors at each reading, since a driver may load after the agent.
func New(sensors func() []Sensor, clock clock.PassiveClock) *Meter {
	return &Meter{sensors: sensors, clock: clock, last: map[string]sample{}}
}

// Read gives the devices that could be read beside an error for the others.
func (m *Meter) Read(context.Context) ([]device.Reading, error) {
	var readings []device.Reading
	var errs []error
	for _, sensor := range m.sensors() {
		now, err := sensor.sample(m.clock.Now())
		if err != nil {
			errs = append(errs, err)
			continue
		}
		var watts *float64
		if last, ok := m.last[sensor.ID]; ok {
			spent := max(sensor.spent(last, now), 0)
			now.joules = last.joules + spent
			if seconds := now.at.Sub(last.at).Seconds(); seconds > 0 {
				watts = new(spent / seconds)
			}
		}
		if sensor.Microwatts != nil {
			watts = new(float64(now.gauge) / micro)
		}
		m.last[sensor.ID] = now
		readings = append(readings, device.Reading{Device: sensor.ID, Watts: watts, Joules: now.joules})
	}
	return readings, errors.Join(errs...)
}
