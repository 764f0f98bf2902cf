package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender"
)

// hasOwnPrices reports whether the command is to use its prices, and not the recommender's.
func (e *env) hasOwnPrices(cmd *cobra.Command) bool {
	return e.config.Prices != config.Default().Prices || anyGiven(cmd, config.GroupPrices)
}

// adoptSizing takes over the settings that a run records, so that a bill made anew is for the run's sizes. Without a run, nothing changes.
func adoptSizing(s *config.Sizing, run *model.Decisions) {
	w := &run.Windows
	if w.Zone == "" {
		return
	}
	s.Strategy, s.Evict = run.Strategy, run.Evict
	s.MinHistory, s.LimitHistory, s.StaleAfter, s.BaseWindow = w.MinHistory, w.LimitHistory, w.StaleAfter, w.Base
	for _, r := range model.AllResources {
		s.Risk[r] = cmp.Or(run.Risks[r].Risk, s.Risk[r])
	}
	if zone, err := time.LoadLocation(w.Zone); err == nil {
		s.Zone = zone
	}
}

// labelKeys gives the chosen labels that a run's rows have, since it doesn't record the setting.
func labelKeys(run *model.Decisions) []string {
	keys := map[string]string{}
	for i := range run.Workloads {
		maps.Copy(keys, run.Workloads[i].Labels)
	}
	for i := range run.GPUs.Workloads {
		maps.Copy(keys, run.GPUs.Workloads[i].Labels)
	}
	return slices.Sorted(maps.Keys(keys))
}

// reprice replaces a run's bill and its rows' shares with those at other prices. Its sizes stay.
func (e *env) reprice(ctx context.Context, history recommender.Source, run *model.Decisions, prices *pricefile.List) error {
	adoptSizing(&e.config.Sizing, run)
	anew, err := recommender.Decide(ctx, history, &e.config, prices, run.At)
	if err != nil {
		return err
	}
	type container struct {
		model.Workload
		name string
	}
	priced := make(map[container]*model.Recommendation, len(anew.Workloads))
	for i := range anew.Workloads {
		priced[container{anew.Workloads[i].Workload, anew.Workloads[i].Container}] = &anew.Workloads[i]
	}
	differing := 0
	for i := range run.Workloads {
		rec := &run.Workloads[i]
		twin := cmp.Or(priced[container{rec.Workload, rec.Container}], &model.Recommendation{})
		if rec.MonthlyCost, rec.MonthlySaving = twin.MonthlyCost, twin.MonthlySaving; twin.Static != rec.Static {
			differing++
		}
	}
	if run.Bill, run.GPUs = anew.Bill, anew.GPUs; differing > 0 {
		e.log.Warn("the bill was made anew, and some sizes behind it are not the run's: pass the recommender's --config", "containers", differing)
	}
	return nil
}

// storedBill only reads, so it doesn't migrate. A bill made anew has the run's settings of sizing, unless ownSizing.
func (e *env) storedBill(ctx context.Context, at moment, ownPrices, ownSizing bool) (d model.Decisions, err error) {
	prices, err := pricefile.Load(e.config.Prices)
	if err != nil {
		return d, misuse{err}
	}
	s, err := e.lazyStore()
	if err != nil {
		return d, err
	}
	defer s.Close()
	if d, _, err = s.Decisions(ctx); err != nil {
		return d, err
	}
	// Before the first run there is no bill, nor is there in a run of an earlier release.
	if !ownPrices && !ownSizing && (at.IsZero() || at.Equal(d.At)) && d.Bill.Currency != "" {
		e.warnIfOld(&d)
		return d, nil
	}
	if !ownSizing {
		adoptSizing(&e.config.Sizing, &d)
	}
	if len(e.config.Labels) == 0 {
		e.config.Labels = labelKeys(&d)
	}
	if d, err = recommender.Decide(ctx, s, &e.config, prices, cmp.Or(at.Time, d.At, at.orNow())); errors.Is(err, model.ErrNoUsage) {
		err = fmt.Errorf("%w for cluster %q: check --cluster, or run `tare collect --once`", err, e.config.Cluster)
	}
	return d, err
}
