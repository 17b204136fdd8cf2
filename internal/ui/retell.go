package ui

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/lump/lump/internal/agent"
)

// A log has headings of lump's own. What follows outputHeading is an agent's turn.
const (
	headingStart  = "=== "
	outputHeading = headingStart + "output\n"
	answerHeading = headingStart + "answer\n"
)

// retell copies a log, and puts a conversation in place of the events of each turn.
func retell(out io.Writer, log io.Reader, mask func(string) string) error {
	lines := bufio.NewReader(log)
	w := bufio.NewWriter(out)
	// turn is nil outside a turn.
	var turn *agent.Transcript
	// The writer keeps its first error for Flush.
	write := func(text string) { _, _ = w.WriteString(text) }
	endTurn := func() {
		if turn == nil {
			return
		}
		rest, answer := turn.End()
		write(rest)
		if answer != "" {
			write(answerHeading + answer + "\n")
		}
		turn = nil
	}
	for {
		line, err := lines.ReadString('\n')
		switch {
		case line == outputHeading:
			endTurn()
			write(line)
			turn = agent.NewTranscript(mask)
		case turn == nil:
			write(line)
		case strings.HasPrefix(line, headingStart):
			endTurn()
			write(line)
			if strings.Contains(line, agent.LostSession) {
				turn = agent.NewTranscript(mask)
			}
		default:
			write(turn.Read(line))
		}
		if err != nil {
			endTurn()
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return errors.Join(err, w.Flush())
		}
	}
}
