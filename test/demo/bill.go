package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/store/row"
	"github.com/tare-k8s/tare/test/dashcheck"
	"github.com/tare-k8s/tare/test/sim"
)

// savingsPanel has rows only while resizing can still free a node.
const savingsPanel = "tare-cost/Workloads that can save most, in ${currency}/A"

// noteBill takes the bill of the earlier run. A later one would find the pods already small, and credit the saving to
// packing alone. It would also count the power nodes, which are nearly empty.
func (s *stack) noteBill(ctx context.Context) error {
	step("Running `tare cost`, while every pod still has its declared size")
	table, err := s.runTare(ctx, "cost")
	if err != nil {
		return err
	}
	s.bill = "\nNodes and money: `tare cost` from before the resizes, and before the power nodes were added.\n" +
		"The demo removes no node. The instance types and their prices are made up.\n" + s.source.caveat + "\n\n" + table
	if !s.source.generated {
		return nil
	}
	return s.checkBill(ctx)
}

// checkBill fails unless resizing frees nodes, the GPU node stays, and the dashboard says whose resizing it takes.
func (s *stack) checkBill(ctx context.Context) error {
	text, err := s.runTare(ctx, "cost", "-o", "json")
	if err != nil {
		return err
	}
	var b row.Bill
	if err := json.Unmarshal([]byte(text), &b); err != nil {
		return fmt.Errorf("read the bill: %w", err)
	}
	if b.Placeholders || b.MonthlyAfter == nil || *b.MonthlyAfter >= *b.MonthlyUnresized ||
		!slices.ContainsFunc(b.Pools, func(p row.Pool) bool { return p.Pool == sim.GPUPool && *p.NodesAfter == p.NodesNow }) {
		return fmt.Errorf("the bill should have the file's prices, fall through resizing, and keep the GPU node:\n%s", s.bill)
	}
	found, err := dashcheck.Check(ctx, s.postgres.URL(), dashcheck.View{})
	if err == nil && slices.Contains(found.Empty, savingsPanel) {
		return errors.New("the Cost dashboard names no workload that can save")
	}
	return err
}

// showChanges keeps to the start of the list. The applier stores its actions a little after it acts.
func (s *stack) showChanges(ctx context.Context) error {
	const paragraphs = 3
	namespace := s.source.workloads[0].Namespace
	return s.await(ctx, resizeTimeout, func() (string, error) {
		text, err := s.runTare(ctx, "changes", "-n", namespace)
		if !strings.Contains(text, "resized") {
			return fmt.Sprintf("`tare changes` to show a resize (%v)", err), nil
		}
		entries := strings.Split(strings.TrimSpace(text), "\n\n")
		fmt.Fprintf(&s.results, "\nWhat Tare did and why: the start of `tare changes -n %s`.\n\n%s\n",
			namespace, strings.Join(entries[:min(len(entries), paragraphs)], "\n\n"))
		return "", nil
	})
}
