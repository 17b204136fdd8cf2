package engine

import "testing"

func TestABranchThatMissedVerifyStaysHeldBack(t *testing.T) {
	p := &pipeline{
		runner: &runner{limits: &runLimits{team: NewTeam(1)}},
		stack:  &markerStack{branch: branchState{incomplete: true}},
		worker: &branchWorker{},
	}
	if p.isReady(t.Context()) {
		t.Fatal("a branch that lacks a context is ready")
	}
	p.runner.limits.team.Stop(ErrBudget)
	if p.isReady(t.Context()) {
		t.Error("the end of the budget made it ready for the push")
	}
}
