package script

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/steps"
)

// A session is the JavaScript side of one run of a context.
//
// contextRunState is one ordinary object for the whole run, so that it can hold
// anything. Around each call, keys whose JSON has changed on one side are copied
// to the other, and the rest are left alone.
type session struct {
	vm     *vm
	run    *steps.Run
	object *goja.Object
	synced map[string]synced
	// upToDate is set once the object has been refreshed for the running function.
	upToDate bool
	// everRead is set once any function has read the object, and so may have kept it.
	everRead bool

	// What functions leave running ends with the run.
	ctx        context.Context // It is the run's lifetime.
	end        context.CancelFunc
	children   sync.WaitGroup
	background proc.Group
}

// synced is a key's JSON on each side, when they last agreed.
type synced struct{ inGo, inJS string }

func (e *Engine) sessionOf(run *steps.Run) *session {
	current, ok := run.Value(e).(*session)
	if ok && !current.vm.isLost() {
		return current
	}
	if ok {
		// Its children still end with the run.
		run.SetValue(current, current)
	}
	s := &session{run: run, synced: map[string]synced{}}
	if e.Shared {
		s.vm = e.mainVM()
	} else {
		s.vm = newVM(e)
	}
	s.ctx, s.end = context.WithCancel(context.Background())
	run.SetValue(e, s)
	return s
}

// Close ends the children that functions left running. steps.Run.Close calls it.
func (s *session) Close() error {
	s.end()
	s.children.Wait()
	s.background.End()
	return nil
}

// stateArg returns contextRunState as an argument of f. A plan marks whatever reads
// the state, so there it is read only if f asks for it, or may have kept it.
func (s *session) stateArg(f *Func) lazy {
	s.upToDate = false
	mayHaveKept := f.home != nil && s.everRead
	if !s.run.Preview || mayHaveKept {
		s.state()
	}
	return func() any {
		s.everRead = true
		return s.state()
	}
}

// state returns the object, up to date with what Go and child processes did.
func (s *session) state() *goja.Object {
	if s.upToDate {
		return s.object
	}
	s.upToDate = true
	s.vm.outside(s.copyToJS)
	return s.object
}

func (s *session) copyToJS() {
	if s.object == nil {
		s.object = s.vm.rt.NewObject()
	}
	present := map[string]bool{}
	for _, key := range s.run.State.Keys() {
		present[key] = true
		value, _ := s.run.State.Get(key)
		if data, err := json.Marshal(value); err == nil && string(data) != s.synced[key].inGo {
			s.vm.define(s.object, key, s.vm.fromJSON(string(data)))
			s.synced[key] = synced{string(data), s.vm.toJSON(s.object.Get(key))}
		}
	}
	for key := range s.synced {
		if !present[key] {
			must(0, s.object.Delete(key))
			delete(s.synced, key)
		}
	}
}

// copyToGo copies what the function changed to the run's state.
func (s *session) copyToGo() {
	if !s.upToDate {
		return
	}
	present := map[string]bool{}
	for _, key := range s.object.Keys() {
		member := s.object.Get(key)
		if member == nil || goja.IsUndefined(member) {
			continue
		}
		present[key] = true
		if text := s.vm.toJSON(member); text != s.synced[key].inJS {
			var value any
			dec := json.NewDecoder(strings.NewReader(text))
			dec.UseNumber()
			must(0, dec.Decode(&value))
			s.run.State.Set(key, value)
			s.synced[key] = synced{string(must(json.Marshal(value))), text}
		}
	}
	for key := range s.synced {
		if !present[key] {
			s.run.State.Delete(key)
			delete(s.synced, key)
		}
	}
}

// adopt makes the object that a setup returned the state, with the keys that it
// lacks carried over.
func (s *session) adopt(object *goja.Object) {
	old := s.state()
	for _, key := range old.Keys() {
		if object.Get(key) == nil {
			s.vm.define(object, key, old.Get(key))
		}
	}
	s.object = object
}
