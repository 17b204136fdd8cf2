package steps

// EventKind says what an Event reports.
type EventKind string

// The kinds of Event.
const (
	HookStarted  EventKind = "hookStarted"
	StepStarted  EventKind = "stepStarted"
	StepFinished EventKind = "stepFinished"
	// StepPlanned takes the place of StepStarted and StepFinished in a plan.
	StepPlanned EventKind = "stepPlanned"
	Paused      EventKind = "paused"
	Noted       EventKind = "noted"
)

// Event is something that happened in a Run.
type Event struct {
	Kind EventKind
	// Step is the label of the step or hook; Index and Name are the step's.
	Step  string
	Index []int
	Name  string
	// Command is the name of the command, and Prompt what it gets. For a script
	// or a program, Script shows it.
	Command, Prompt, Script string
	// Result comes with StepFinished, and Message with Paused and Noted.
	Result  Result
	Message string
	// DependsOnOutput marks a planned step that may differ in a run, or not run.
	DependsOnOutput bool
	// MayAddSteps marks a planned step that can be followed by more.
	MayAddSteps bool
}

func (r *Run) emit(e Event) {
	if r.Observe != nil {
		r.Observe(e)
	}
}
