package guard

import (
	"fmt"
	"sync"
	"time"

	"github.com/lump/lump/steps"
)

// Meter adds up what a run spends. It is safe for concurrent use.
type Meter struct {
	usd     float64
	tokens  int64
	time    time.Duration
	started time.Time

	mu    sync.Mutex
	spent steps.Usage
}

// NewMeter starts the clock. A limit of zero is none.
func NewMeter(usd float64, tokens int64, limit time.Duration) *Meter {
	return &Meter{usd: usd, tokens: tokens, time: limit, started: time.Now()}
}

// Add counts a turn's usage.
func (m *Meter) Add(u steps.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent = m.spent.Add(u)
}

// Spent returns the usage so far.
func (m *Meter) Spent() steps.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}

// Exhausted says which limit is reached, or returns "".
func (m *Meter) Exhausted() string {
	// Ten turns of $0.10 must reach $1, which in binary they miss.
	const rounding = 1e-9
	switch spent, elapsed := m.Spent(), time.Since(m.started); {
	case m.usd > 0 && spent.USD >= m.usd-rounding:
		return fmt.Sprintf("$%.2f of $%.2f", spent.USD, m.usd)
	case m.tokens > 0 && spent.Tokens() >= m.tokens:
		return fmt.Sprintf("%d of %d tokens", spent.Tokens(), m.tokens)
	case m.time > 0 && elapsed >= m.time:
		return fmt.Sprintf("%s of %s", elapsed.Round(time.Second), m.time)
	}
	return ""
}
