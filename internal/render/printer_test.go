package render_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// A sharedScreen is a printer whose two outputs are one terminal.
type sharedScreen struct {
	*render.Printer
	notes   *render.Output
	written strings.Builder
}

func newSharedScreen() *sharedScreen {
	s := &sharedScreen{}
	s.notes = &render.Output{Writer: &s.written, Terminal: true, Cursor: true}
	s.Printer = render.NewPrinter(&render.Output{Writer: &s.written, Terminal: true, Cursor: true}, s.notes)
	return s
}

func (s *sharedScreen) shows(t *testing.T, want string) {
	t.Helper()
	if got := testkit.Screen(s.written.String(), 100); got != want+"\n" {
		t.Errorf("the screen is\n%swant\n%s", got, want)
	}
}

func callEvent(kind event.Type, id string, status event.Status) event.Event {
	return event.Event{Type: kind, Text: "half", Call: &event.Call{ID: id, Tool: id, Arguments: []byte("{}"), Status: status, Result: "no luck", Millis: 7}}
}

func TestCallsGiveWayToAQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSharedScreen()
		s.Emit(callEvent(event.CallStart, "a", ""))
		s.Emit(callEvent(event.CallStart, "b", ""))
		s.Emit(callEvent(event.Progress, "b", ""))
		time.Sleep(2150 * time.Millisecond)
		resume := s.Suspend()
		s.shows(t, "‸")
		s.notes.Raw("Which? this\n")
		resume()
		s.shows(t, "Which? this\n⠙ a {} · 2 s\n⠙ b {} · half · 2 s‸")
		s.Emit(callEvent(event.CallResult, "b", event.Error))
		s.shows(t, "Which? this\n✗ b {} · error · 7 ms\n  no luck\n⠙ a {} · 2 s‸")
		s.EndTurn()
		time.Sleep(time.Second)
		s.shows(t, "Which? this\n✗ b {} · error · 7 ms\n  no luck\n‸")
	})
}

func TestManyCallsFitTheScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSharedScreen()
		defer s.EndTurn()
		for i := range 40 {
			s.Emit(callEvent(event.CallStart, fmt.Sprint(i), ""))
		}
		testkit.Contains(t, testkit.Screen(s.written.String(), 100), "⠋ 11 {}\n  and 28 more‸")
	})
}

func TestNotesStayOutOfTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSharedScreen()
		s.Emit(event.Event{Type: event.Request})
		s.Emit(event.Event{Type: event.Text, Text: "The pond"})
		s.Emit(event.Event{Type: event.Warning, Text: "look out"})
		s.Emit(event.Event{Type: event.Reasoning, Text: "or is it a lake"})
		s.Emit(event.Event{Type: event.Text, Text: " is deep."})
		s.EndTurn()
		s.shows(t, "warning: look out\nthought for 0 ms\nThe pond is deep.\n‸")
	})
}
