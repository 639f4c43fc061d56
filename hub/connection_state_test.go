package hub

import (
	"slices"
	"testing"
)

func TestStateMachineAllowsOnlyListedTransitions(t *testing.T) {
	validTransitions := map[connectionState][]connectionState{
		stateHandshaking: {stateReady, stateFailed},
		stateReady:       {stateDraining, stateFailed},
		stateDraining:    {stateStopped},
	}
	for current := range stateFailed + 1 {
		for next := range stateFailed + 1 {
			var machine stateMachine
			machine.current.Store(int32(current))
			isLegal, expected := slices.Contains(validTransitions[current], next), current
			if isLegal {
				expected = next
			}
			if machine.transitionTo(next) != isLegal || machine.load() != expected {
				t.Errorf("%d to %d: got the state %d, expected %d", current, next, machine.load(), expected)
			}
		}
	}
}
